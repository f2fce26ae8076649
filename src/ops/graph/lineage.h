// Which tensors of a graph a tensor is computed from. That tells whose errors can be correlated.
#pragma once

#include "graph/graph.h"

// Whether `tensor` is `ancestor`, or is computed from it.
bool lineage_descends(const struct graph *graph, int tensor, int ancestor);

// Whether some input of the graph, other than a scalar, goes into `tensor` and not into `other`.
bool lineage_has_own_input(const struct graph *graph, int tensor, int other);

// Whether an Interpolate, or a Concat of one tensor with itself, has multiplied the tensor's
// values, with only element-wise ops and Concats since.
bool lineage_has_copies(const struct graph *graph, int tensor);

// The input of the graph that a tensor is a moved, converted or dequantised form of, or -1.
int lineage_origin(const struct graph *graph, int tensor);
