// The options that change a file's graph: --in-shapes, --dt, --op-attrs, --op-kind and --mb.
#pragma once

#include "graph/graph.h"
#include "problem/problem.h"

// For a graph that has been read, and not yet settled.
bool rewrite_graph(const struct problem *problem, struct graph *graph, struct error *error);

// If the tensor's shape has changed, gives it dense strides in the order that its old ones had.
void rewrite_strides(struct graph_tensor *tensor, const struct shape *old_shape);
