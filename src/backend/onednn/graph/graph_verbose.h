// What the library prints while it compiles a graph. It names a partition's kernel nowhere else.
#pragma once

#include "backend/onednn/graph/graph_plan.h"

// Compiles the partitions once with verbose output on, and adds that output to `lines`. The user's
// own ONEDNN_VERBOSE keeps its effect.
enum compilation graph_verbose_compile(struct graph_plan *plan, struct text *lines);
