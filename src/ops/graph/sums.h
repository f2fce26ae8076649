// The graph ops that sum or search a window.
#pragma once

#include "graph/graph.h"
#include "ops/graph/bounded.h"
#include "ref/operands.h"

// A pooling, a convolution or a matmul, through the reference of our own op. False if there is no
// memory.
bool graph_sums_compute(const struct graph *graph, const struct graph_node *node,
                        const struct operands *operands, const struct bounded *values,
                        struct bounded *result);

// The memory that this holds for a while, beside the node's inputs and its result.
double graph_sums_bytes(const struct graph *graph, const struct graph_node *node);
