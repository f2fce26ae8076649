// Products of matrices of noisy values.
#pragma once

#include "ops/rnn/factor.h"

// The first is zeroed. The caller gives `at` to bulk_free.
struct matrix matrix_new(int64_t rows, int64_t columns);
struct matrix matrix_new_unset(int64_t rows, int64_t columns);

void matrix_clear(struct matrix matrix);

// It does not own its factors.
struct product {
    struct summing summing;
    struct factor left, right;
    double weight; // of the variance that comes from the terms
};

// The gradient of weights, summed over steps and rows, from two factors of columns. A state hands
// its error on to the next few steps, so the terms are not quite independent. Behind a gate of one
// half, that at most triples the variance of their sum. N equal roundings of half a step, which
// is the root of 3 deviations, need 3 N / DEVIATIONS^2 times the variance of independent ones.
static inline struct product product_over_steps(const struct summing *summing, struct factor left,
                                                struct factor right) {
    const double repeats = summing->repeats_roundings ? (double)right.depth : 0;
    return (struct product){*summing, left, right, 3 + 3 * repeats / (DEVIATIONS * DEVIATIONS)};
}

// The specification: `x` plus one element of the product.
struct noisy product_element(const struct product *product, int64_t row, int64_t column,
                             struct noisy x);

// Adds to `sum` the part of the product that starts at these multiples of PANEL, on this thread.
enum { PART_ROWS = 4 * PANEL, PART_COLUMNS = 4 * PANEL }; // at most
void product_add_part(const struct product *product, int64_t row, int64_t column,
                      struct matrix sum);

void product_add(const struct product *product, struct matrix sum);

// Adds left * right to `sum`. `right` is exact.
void matrix_add_product(const struct summing *summing, struct matrix left, struct factor right,
                        struct matrix sum);
