// The mistakes that a kernel can make between its two products, in the order of bound.c's steps.
// Each function leaves the row as it is unless the attention has one of its mistakes.
#pragma once

#include "ops/sdpa/bound.h"

// Changes the scaled products and their errors.
void wrong_softmax_products(const struct attention *attention, const struct score_row *row);

// What becomes of a query that sees no key.
enum row_state wrong_softmax_empty_row(const struct attention *attention);

// Changes the masked scores and their errors, and returns their maximum, or NaN if the row becomes
// that.
double wrong_softmax_scores(const struct attention *attention, const struct score_row *row,
                            double maximum);

// Changes the exponentials, which are in the scratch array, and their errors. Returns their sum.
double wrong_softmax_sum(const struct attention *attention, const struct score_row *row,
                         double maximum, double sum);

// Changes the probabilities and their errors.
void wrong_softmax_probabilities(const struct attention *attention, const struct score_row *row);

// What becomes of a row whose exponentials may leave the range of f32.
enum row_state wrong_softmax_range(const struct attention *attention, double maximum, double stats);
