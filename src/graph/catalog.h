// The kinds of op that oneDNN Graph has.
#pragma once

#include "problem/algorithm.h"

enum graph_class {
    CLASS_UNKNOWN, // it has no reference
    CLASS_UNARY,
    CLASS_BINARY,
    CLASS_POOL,
    CLASS_CONVOLUTION,
    CLASS_MATMUL,
    CLASS_QUANTIZE,
    CLASS_DEQUANTIZE,
    CLASS_RESHAPE,
    CLASS_TRANSPOSE,
    CLASS_CAST,
};

struct graph_op {
    const char *kind; // as oneDNN spells it
    const char *op;   // the name of the op whose problem it is, or NULL
    struct graph_arity {
        int least, most;
    } inputs, outputs;
    enum algorithm algorithm;
    const char *alpha, *beta; // the attributes that hold a function's parameters, or NULL
    enum graph_class class;
};

// For a kind that is not in the catalog, it is a row of CLASS_UNKNOWN.
const struct graph_op *catalog_find(const char *kind);

// The op that computes a post-op's function, or NULL. `is_leaky` tells the two kinds of relu apart.
const struct graph_op *catalog_find_function(enum algorithm algorithm, bool is_leaky);

bool catalog_is_backward(const struct graph_op *op);
