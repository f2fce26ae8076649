// The window of a graph's pooling or convolution, from the node's attributes.
#pragma once

#include "graph/node_problem.h"

// A window over images of this shape in NCX, whose outputs have the sizes of its inputs.
bool node_window_start(const struct shape *images, struct window *window, struct error *error);

// Gives such a window its taps and its outputs. `kernel` has the spatial sizes alone. The outputs
// of a transposed one are what it slides over.
bool node_window_place(const struct graph_node *node, const struct shape *kernel,
                       bool is_transposed, struct window *window, struct error *error);

// The shape of a gradient that only its declaration or the attribute with this name can tell. The
// attribute may instead be the input with the number `input`, which has no reference.
bool node_stated_shape(struct node_problem *work, const char *name, int input, struct shape *shape,
                       struct error *error);
