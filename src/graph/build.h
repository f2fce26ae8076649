// A problem's graph: from its chain, or from its file with the options that rewrite that.
#pragma once

#include "graph/graph.h"
#include "problem/problem.h"

// NULL on an error. The graph is settled, unless it cannot run. Release it with graph_free.
struct graph *build_graph(const struct problem *problem, graph_settler *settler,
                          struct error *error);

// What f32 may be rounded to: the option's mode, or else the file's.
enum fpmath_mode build_fpmath(const struct problem *problem, const struct graph *graph);
bool build_fpmath_applies_to_integers(const struct problem *problem, const struct graph *graph);
