// Why the library refuses attention's graph.
#pragma once

#include "backend/onednn/graph/graph_plan.h"

// For a graph that was refused: false, with a skip, if a known limit is why.
bool attention_limits_fit(const struct graph_plan *plan, struct outcome *outcome);
