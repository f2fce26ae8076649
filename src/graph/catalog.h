// The kinds of op that oneDNN Graph has.
#pragma once

#include "problem/algorithm.h"

struct graph_op {
    const char *kind; // as oneDNN spells it
    const char *op;   // the name of the op whose problem it is, or NULL
    struct graph_arity {
        int least, most;
    } inputs, outputs;
    enum algorithm algorithm;
    const char *alpha, *beta; // the attributes that hold a function's parameters, or NULL
};

// For a kind that is not in the catalog, it is a row that is not known.
const struct graph_op *catalog_find(const char *kind);

static inline bool catalog_is_known(const struct graph_op *op) {
    return op->outputs.most > 0;
}

// The kind that this is probably a misspelling of, or NULL.
const char *catalog_nearest(const char *kind);

// The op that computes a post-op's function, or NULL. `is_leaky` tells the two kinds of relu apart.
const struct graph_op *catalog_find_function(enum algorithm algorithm, bool is_leaky);

bool catalog_is_backward(const struct graph_op *op);
