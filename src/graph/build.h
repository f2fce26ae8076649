// A problem's graph: from its chain, or from its file with the options that rewrite that.
#pragma once

#include "graph/graph.h"
#include "problem/problem.h"

// NULL on an error. The graph is settled, or else has an `unsupported`. Release it with graph_free.
struct graph *build_graph(const struct problem *problem, struct error *error);

// What f32 may be rounded to: the option's mode, or else the file's.
enum fpmath_mode build_fpmath(const struct problem *problem, const struct graph *graph);
