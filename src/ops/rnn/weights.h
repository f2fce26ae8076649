// A layer's weights as the right factor of its products.
#pragma once

#include "ops/rnn/matrix.h"
#include "ops/rnn/pooled.h"
#include "tensor/tensor.h"

enum { MOST_GATES = 4 };

// Where a matrix lies in its tensor. Each of its rows is a run of `width` elements for each gate.
struct stored_weights {
    const struct tensor *tensor;
    int64_t rows, stride, gates, width;
    int64_t starts[MOST_GATES]; // of the first row's runs
    const double *scales;       // that make each column's codes real values
};

// `count` lines of `depth` elements, in one of two forms.
struct weights {
    int64_t count, depth;
    struct pooled pooled; // for long sums of generated data
    struct factor factor; // for the others
};

// The lines are the columns of the stored matrix, or its rows if it is transposed.
struct weights weights_new(const struct summing *summing, const struct stored_weights *stored,
                           bool is_transposed);

// Adds left * weights to `sum`.
void weights_add_product(const struct summing *summing, struct matrix left,
                         const struct weights *weights, struct matrix sum);

void weights_free(struct weights *weights);
