// What the references of a normalisation work out before their elements: each row's statistics and,
// in a backward pass, the sums of the gradient. docs/norms.md states the bounds.
#pragma once

#include <math.h>

#include "ops/norm/norm.h"
#include "ref/function.h"
#include "ref/operands.h"

#define FLUSHED 0x1p-125 // a value below this may be flushed to zero

// In a longer row, f32 starts to lose the smallest terms of a sum of generated data.
enum { LONG_ROW = 1 << 16 };

// A result, and the error that a kernel may have.
struct estimate {
    double value, error;
};

struct statistics {
    struct estimate mean, variance;
    // 1 / sqrt(variance + epsilon). Its error is relative, and infinite if the row is not judged.
    struct estimate factor;
};

// The means over a row of g and of g z, where g = scale dy and z is normalised src.
struct flow {
    struct estimate mean, projection;
};

struct norm {
    const struct operands *operands; // only while the references are built
    const struct tensor *src;
    const struct tensor *addend;   // NULL without one
    const struct tensor *incoming; // the part of diff_dst that passes a relu; NULL if forward
    struct norm_geometry geometry;
    bool is_rms, is_given;
    bool has_structured_gradient; // the roundings of its sums may not cancel
    int mistake;
    double epsilon;
    struct accumulator accumulator;
    struct approximation functions;

    // One for each channel.
    double *scale, *shift;
    struct estimate *diff_scale, *diff_shift;

    // One for each row.
    struct statistics *statistics;
    struct flow *flows;

    // These are for a backward pass with a relu, whose rows are its channels. The relu's input may
    // be so near 0 that a right kernel can have either sign.
    struct tensor passed;
    bool *is_unsure;      // for each element
    struct doubt *doubts; // for each row
};

// The sums of |dy| and of |dy z| over a row's elements that are unsure.
struct doubt {
    double sum, weighted_sum;
};

void statistics_square_distances(const double *values, int64_t count, double center,
                                 double *squares);

// The statistics with which the forward pass normalises a row. `scratch` has room for two rows.
// Unless they are given, the first of those is then the row of src.
struct statistics statistics_of_forward(const struct norm *norm, int64_t row, double *scratch);

// Fills the statistics of every row.
void statistics_find(const struct norm *norm);

// After that, fills what a backward pass has.
void statistics_sum_gradients(const struct norm *norm);

// A division may be a product with a rounded reciprocal.
static inline struct estimate statistics_divided(double sum, double error, int64_t count) {
    const double value = sum / (double)count;
    return (struct estimate){value, error / (double)count + 2 * ROUNDOFF * fabs(value) + FLUSHED};
}

// How many of a set's elements a sum has, if it may make the mistake of losing the last.
int64_t statistics_summed(const struct norm *norm, const struct sets *sets, int losing_last);

static inline double statistics_normalised(const struct statistics *of, double x) {
    return (x - of->mean.value) * of->factor.value;
}

// The error of a normalised value in a kernel that scales a given mean apart from src, and so
// rounds at the size of the mean.
static inline double statistics_offset_error(const struct statistics *of) {
    return (2 * ROUNDOFF * fabs(of->mean.value) + FLUSHED) * of->factor.value + FLUSHED;
}

// The specification of one output of a forward pass, before any relu.
static inline struct estimate statistics_apply(const struct statistics *of, double x, double scale,
                                               double shift, double addend) {
    const struct estimate factor = of->factor;
    const double z = statistics_normalised(of, x);
    const double y = scale * z + shift;
    const double error_of_z = statistics_offset_error(of) +
                              of->mean.error * factor.value * (1 + factor.error) +
                              fabs(z) * (factor.error + 6 * ROUNDOFF);
    const double error_of_sum = addend != 0 ? 2 * ROUNDOFF * (fabs(addend) + fabs(y)) : 0;
    return (struct estimate){y + addend, fabs(scale) * error_of_z + error_of_sum +
                                             2 * ROUNDOFF * (fabs(shift) + fabs(y)) + FLUSHED};
}
