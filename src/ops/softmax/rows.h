// What the scalar reference of softmax and its fast path share: the sums of a row, and the bounds
// of its outputs. docs/checking.md states those.
#pragma once

#include <math.h>

#include "ops/softmax/softmax.h"
#include "ref/reference.h"
#include "ref/row_sum.h"
#include "tensor/rows.h"

#define FLUSHED 0x1p-125 // a result below this may be flushed to zero

// What all outputs of a row share.
struct row {
    double maximum;      // of the logits
    double sum, log_sum; // of the exponentials; in a gradient, `sum` is that of its terms
    double error;        // of the sum: relative in a forward pass. Infinite if nothing can be said.
};

struct softmax {
    const struct tensor *data; // src, or dst in a backward pass
    const struct tensor *incoming;
    struct rows rows;
    // A row is summed when it is first needed, since some passes judge only a sample.
    struct row *of_row;
    _Atomic char *states; // of those; all 0 at first
    bool is_log, is_structured;
    bool zeroes_masked_rows; // a row of nothing but minus infinity gives zeros
    bool may_use_vectors;    // for the exponentials of a row's sum
    int mistake;
    struct accumulator accumulator;
    struct approximation functions;
    // A relaxed accumulation lets a kernel keep what it has yet to normalise in dst's type. These
    // are the relative and the absolute error of that, or 0, and the largest value that it can
    // keep.
    double kept_error, kept_floor, kept_limit;
};

// Sums a row that has been loaded. `terms` gets the exponentials, or the products of a gradient.
struct row softmax_sum_row(const struct softmax *softmax, const double *data,
                           const double *incoming, double *terms);

// Any thread may call these two.
const struct row *softmax_row(const struct softmax *softmax, int64_t index);
void softmax_keep_row(const struct softmax *softmax, int64_t index, struct row row);

// exp(x - maximum) for each value x, from the vector maths library.
void softmax_exponentials(const double *values, int64_t count, double maximum, double *results);

bool softmax_fast_path(const void *core, core_sink *sink, void *context);

// Passes on a block of a forward pass whose stride is over 1. False, with none passed, if one of
// its rows has no defined result. `scratch` is that of a block_visitor.
bool softmax_pass_side_by_side(const struct softmax *softmax, struct row_block block,
                               double *scratch, core_sink *sink, void *context);

// Turns `count` rows of logits that follow one another into their results. False, with nothing
// changed, in the same case.
enum { MOST_IN_SHORT_ROWS = 1024 }; // elements of them all
bool softmax_evaluate_short_rows(const struct softmax *softmax, int64_t count, double *values,
                                 double *errors);

// NaN if either is.
static inline double softmax_greater(double x, double maximum) {
    return ((x > maximum) | (x != x)) ? x : maximum;
}

static inline double softmax_distance(const struct softmax *softmax, double maximum, double x) {
    return softmax->mistake == SOFTMAX_NARROWS_DIFFERENCES
               ? dtype_round_one(DTYPE_BF16, (double)(float)(maximum - x))
               : maximum - x;
}

static inline double softmax_exponential(const struct softmax *softmax, double distance) {
    return softmax->mistake == SOFTMAX_NARROWS_EXPONENTIALS
               ? dtype_round_one(DTYPE_BF16, exp(-distance))
               : exp(-distance);
}

// The bound on exp(-distance), relative to it. The subtraction's rounding grows with the distance.
static inline double softmax_exp_error(double distance) {
    return (8 + 2 * distance) * ROUNDOFF;
}

// What a row's sum inherits from its exponentials, what its additions may lose in the worst case,
// and its drift.
struct losses {
    double inherited, worst, drift;
};

// Past a distance of 1000 the term is 0.
static inline double softmax_inherited(double distance, double term) {
    return term * softmax_exp_error(lesser(distance, 1000));
}

// An addition loses at most its term, and at most the last bit of the sum.
static inline double softmax_lost(double term, double last_bit) {
    return 2 * lesser(term, last_bit);
}

// The relative error of a row's sum. A kernel may round at the size of the maximum, as
// exp(x - logsumexp) and a fused x log2(e) do; past 2^15 that would leave nothing to judge.
static inline double softmax_sum_error(const struct softmax *softmax, double maximum, double sum,
                                       struct losses losses) {
    const double u = softmax->accumulator.roundoff;
    const double length = (double)softmax->rows.length;
    const double likely = 4 * u * sqrt(length) * sum + losses.drift;
    const double lost = softmax->is_structured ? losses.worst : lesser(losses.worst, likely);
    const double error =
        2 * ROUNDOFF * lesser(fabs(maximum), 0x1p15) + (losses.inherited + lost) / sum;
    if (u == ROUNDOFF && !approximation_exists(softmax->functions))
        return error;
    // A declared error is too large for the first order of 1 / (1 - error).
    const double declared =
        error + softmax->functions.relative + softmax->functions.absolute * length / sum;
    return declared < 0.75 ? declared / (1 - declared) : (double)INFINITY;
}

// The rest specifies one output of each kind.
struct output {
    double value, error;
};

// In a forward pass, of a row whose error is infinite.
static inline struct output softmax_undefined(const struct softmax *softmax, struct row row) {
    const bool is_zero = softmax->zeroes_masked_rows && row.maximum == -(double)INFINITY;
    return (struct output){0, is_zero ? 0 : (double)INFINITY};
}

// The reciprocal of the sum may be approximate too.
static inline struct output softmax_plain(const struct softmax *softmax, struct row row,
                                          double distance, double exponential) {
    const struct approximation stated = softmax->functions;
    const double reciprocal = 1 / row.sum;
    const double value = exponential * reciprocal;
    const double growth = (1 + stated.relative) * (1 + row.error);
    const double relative =
        row.error + 2 * ROUNDOFF + softmax->kept_error + 2 * stated.relative * growth;
    const double absolute = (softmax->kept_floor + stated.absolute * growth) * reciprocal + FLUSHED;
    return (struct output){value, value * (softmax_exp_error(lesser(distance, 1000)) + relative) +
                                      absolute};
}

static inline struct output softmax_log(const struct softmax *softmax, struct row row,
                                        double distance) {
    const bool is_lost = (distance < (double)INFINITY) & (distance > softmax->kept_limit);
    const double error = row.error + 4 * ROUNDOFF * (distance + fabs(row.log_sum)) +
                         256 * ROUNDOFF * greater(1, row.log_sum) + softmax->kept_error * distance +
                         softmax->kept_floor +
                         approximation_error(softmax->functions, fabs(row.log_sum));
    return (struct output){is_lost ? 0 : -distance - row.log_sum,
                           is_lost ? (double)INFINITY : error};
}

static inline struct output softmax_plain_gradient(struct row row, double y, double dy) {
    return (struct output){y * (dy - row.sum),
                           fabs(y) * (row.error + 4 * ROUNDOFF * (fabs(dy) + fabs(row.sum))) +
                               FLUSHED};
}

// p is exp(y).
static inline struct output softmax_log_gradient(const struct softmax *softmax, struct row row,
                                                 double y, double p, double dy) {
    const double value = dy - p * row.sum;
    return (struct output){
        value, (p > 0 ? p * (row.error + (10 + 2 * fabs(y)) * ROUNDOFF * fabs(row.sum)) : 0) +
                   2 * ROUNDOFF * (fabs(dy) + fabs(value)) + FLUSHED * (1 + fabs(row.sum)) +
                   approximation_error(softmax->functions, p) * (fabs(row.sum) + row.error)};
}
