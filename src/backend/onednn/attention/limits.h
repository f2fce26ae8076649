// Why the library refuses attention's graph.
#pragma once

#include "backend/onednn/graph/graph_plan.h"

// False, with a skip, if a known limit is why the partition does not compile.
bool attention_limits_fit(const struct graph_plan *plan, const struct partition *partition,
                          struct outcome *outcome);

// Turns the refusal of an op that is being added into a skip, if the library is too old for it.
void attention_limits_explain_op(const struct graph_plan *plan, struct outcome *outcome);
