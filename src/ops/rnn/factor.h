// Matrices of noisy values, and the form in which they are factors of a product.
#pragma once

#include "base/bulk.h"
#include "ops/rnn/noisy.h"
#include "ref/blas.h"

// Part of a row-major array, which it does not own.
struct matrix {
    struct noisy *at;
    int64_t rows, columns, stride;
};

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
    bool repeats_roundings;  // gates are flat, so narrow values round alike in every row
    double input_variance;   // relative, of a factor that a math mode lets the kernel round
    double roundoff;         // of the accumulator
    int truncated_block;     // see struct operands
    double offset;           // that int8 codes add to each value, and the kernel takes off again
};

// The variance that the roundings of a sum of so many terms add, over the square of a partial sum.
double summing_variance(const struct summing *summing, int64_t depth);

// OpenBLAS multiplies panels of this many lines where they lie, and does not copy them first.
enum { PANEL = 32 };

// Below this many terms, one thread is faster.
#define PARALLEL_TERMS 0x1p19

// Numbers that only go into a bound, in f32. Each line is divided by its largest, and what is not 0
// is at least 2^-60, so that no product underflows.
struct plane {
    float *at;      // NULL if the factor has none
    double *scales; // one for each line
};

// `count` lines of `depth` elements: the rows of a left factor, or the columns of a right one.
// Sizes and spreads are the squares and the variances, or for structured data the magnitudes and
// the deviations.
struct factor {
    int64_t count, depth;
    int64_t width; // so many lines are interleaved: 1 or PANEL
    double *values;
    struct plane sizes, spreads;
};

static inline int64_t factor_index(const struct factor *factor, int64_t line, int64_t place) {
    return (line / factor->width * factor->depth + place) * factor->width + line % factor->width;
}

// A left factor for an exact right one. It has no sizes, and its spreads include the roundings of
// the sum.
struct factor factor_of_rows(const struct summing *summing, struct matrix matrix);

// Here the right factor's spreads include those roundings, and the left one's sizes the second
// order. An exact left factor has no spreads.
enum factor_side { FACTOR_LEFT, FACTOR_RIGHT };
struct factor factor_of_columns(const struct summing *summing, struct matrix matrix,
                                enum factor_side side);

// A right factor of exact values. The caller sets those, and then finishes it.
struct factor factor_new_exact(int64_t count, int64_t depth);
void factor_finish_exact(const struct summing *summing, struct factor *factor);

void factor_free(struct factor *factor);
