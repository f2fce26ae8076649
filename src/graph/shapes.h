// What a node's attributes and inputs mean for its shape, in the terms of our own ops.
#pragma once

#include "graph/graph.h"
#include "problem/window.h"
#include "ref/function.h"

// Checks the node, whose inputs have their shapes, and gives its output one or checks that too.
bool shapes_infer(struct graph *graph, const struct graph_node *node, struct error *error);

// The rest is for nodes that have passed that. An order lists, for each new axis, the old one.

struct function shapes_function(const struct graph_node *node);

// For a pooling or a convolution.
struct window shapes_window(const struct graph *graph, const struct graph_node *node);

// The order that turns an input into what our own op reads: NCX, OIX, or a matrix as it is
// multiplied. For a transposition, it is its result.
struct shape shapes_input_order(const struct graph *graph, const struct graph_node *node, int port);

// The order that turns NCX into NXC or leaves it, and the one for the node's own format.
struct shape shapes_format_order(bool is_channels_last, int64_t rank);
struct shape shapes_output_order(const struct graph_node *node, int64_t rank);

struct shape shapes_same_order(int64_t rank);
struct shape shapes_permuted(const struct shape *shape, const struct shape *order);

// The shape with ones before it, up to the rank.
struct shape shapes_widened(const struct shape *shape, int64_t rank);

// The two factors of a matmul at one rank, and their product.
void shapes_of_matmul(const struct graph *graph, const struct graph_node *node,
                      struct shape shapes[3]);

// The axis along which a Quantize or Dequantize varies, or -1.
int shapes_quantized_axis(const struct graph_node *node, int64_t rank);
