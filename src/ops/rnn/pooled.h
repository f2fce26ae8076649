// Long products with generated weights, in one GEMM of f32. All weights of a matrix are drawn
// alike, so the variance of a sum follows from their mean square and needs no product of its own.
// Only the few terms that dominate a variance count with their own weights.
#pragma once

#include "ops/rnn/factor.h"

// Of the squares of weights.
struct square_moments {
    double sum, most;
};

// `count` lines of `depth` elements, interleaved in panels.
struct pooled {
    int64_t count, depth;
    float *values;
    double *scales;                // one for each line
    struct square_moments *blocks; // one for each block that has been placed
    double mean, most;             // of all squares
};

// Up to BLOCK_ROWS rows of a stored matrix, from a multiple of that.
enum { BLOCK_ROWS = 16 };
struct weight_block {
    const float *values;
    int64_t top, rows, columns, pitch;
    bool is_transposed; // its rows are lines, and not its columns
};

// The caller places every block, on any thread, and then finishes it. `scales` may be NULL.
struct pooled pooled_new(int64_t count, int64_t depth, const double *scales);
void pooled_place(const struct pooled *pooled, struct weight_block block);
void pooled_finish(struct pooled *pooled);

// Adds left * pooled to `sum`.
void pooled_add_product(const struct summing *summing, struct matrix left,
                        const struct pooled *pooled, struct matrix sum);

void pooled_free(struct pooled *pooled);
