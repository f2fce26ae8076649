// The options that change a file's graph: --in-shapes, --dt, --op-attrs, --op-kind,
// --tensor-property and --mb.
#pragma once

#include "graph/graph.h"
#include "problem/problem.h"

// For a graph that has been read, and not yet settled.
bool rewrite_graph(const struct problem *problem, struct graph *graph, struct error *error);

// If the tensor's shape has changed, gives it dense strides in the order that its old ones had.
void rewrite_strides(struct graph_tensor *tensor, const struct shape *old_shape);

// Lays a backward op's outputs out as its first input is, which several of them need.
void rewrite_gradient_strides(struct graph *graph, const struct graph_node *node);

// Gives a Quantize or Dequantize a value for each channel that its input now has, as benchdnn does:
// the scales repeat, and further zero points are 0.
void rewrite_channel_scales(const struct graph *graph, const struct graph_node *node);
