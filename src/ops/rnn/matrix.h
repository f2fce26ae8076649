// Products of matrices of noisy values.
#pragma once

#include "ops/rnn/noisy.h"
#include "ref/blas.h"

// Part of a row-major array, which it does not own.
struct matrix {
    struct noisy *at;
    int64_t rows, columns, stride;
};

// Zeroed. The caller frees `at`.
struct matrix matrix_new(int64_t rows, int64_t columns);

static inline struct noisy *matrix_row(struct matrix matrix, int64_t row) {
    return matrix.at + row * matrix.stride;
}

static inline struct matrix matrix_rows(struct matrix matrix, int64_t first, int64_t count) {
    return (struct matrix){matrix_row(matrix, first), count, matrix.columns, matrix.stride};
}

static inline struct matrix matrix_columns(struct matrix matrix, int64_t first, int64_t count) {
    return (struct matrix){matrix.at + first, matrix.rows, count, matrix.stride};
}

// How a kernel's products err, and how ours are computed.
struct summing {
    const struct blas *blas; // NULL for plain loops
    bool is_structured;      // the errors of a sum's terms may all have one sign
    double input_variance;   // relative, of a factor that a math mode lets the kernel round
    double roundoff;         // of the accumulator
    int truncated_block;     // see struct operands
    double offset;           // that int8 codes add to each value, and the kernel takes off again
};

// A matrix as BLAS takes it. Sizes and spreads are the squares and the variances, or for structured
// data the magnitudes and the deviations.
struct factor {
    int64_t rows, columns;
    double *values, *sizes;
    double *spreads; // NULL if it is exact
    bool is_transposed;
};

struct factor factor_of(const struct summing *summing, struct matrix matrix);

// Takes over an allocated array of exact values.
struct factor factor_of_exact(const struct summing *summing, int64_t rows, int64_t columns,
                              double *values);

// Shares the arrays of the original.
static inline struct factor factor_transposed(struct factor factor) {
    factor.is_transposed = true;
    return factor;
}

void factor_free(struct factor *factor);

// Adds left * right to `sum`.
void matrix_add_product(const struct summing *summing, struct matrix left, struct factor right,
                        struct matrix sum);

// Adds transposed(left) * right to `sum`: the gradient of weights, summed over steps and rows.
void matrix_add_outer_products(const struct summing *summing, struct matrix left,
                               struct matrix right, struct matrix sum);
