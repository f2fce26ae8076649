// Attention as the graphs that cuDNN's flash-attention engines recognise. They match the operations
// one by one, so a graph that computes the same in other steps gets no engine, or a slow one.
#pragma once

#include "backend/cuda/operations.h"

// The tensors as cuDNN reads and writes them. Those that the case lacks have no rank.
struct attention {
    struct array query, key, value, mask, dst, stats;
    struct array diff_dst, diff_query, diff_key, diff_value;
    // Scratch memory of the backward pass: each query's sum of dst times diff_dst, and diff_query
    // in f32. Without the second, cuDNN sums that gradient in a fixed order.
    struct array row_sums, query_sums;
    bool is_causal, is_bottom_right;
};

// Adds the forward pass, or the backward one if there is a diff_dst. It gives the place of the
// scores' factor, which is 1 until the caller changes it.
float *attention_graph_add(struct operations *graph, const struct attention *attention);
