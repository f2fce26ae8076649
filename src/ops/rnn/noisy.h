// Arithmetic on f64 values that carry the variance of a right kernel's error.
//
// Intervals grow by the sum of a row's magnitudes in every product, and so say nothing after a few
// steps. But the weights have random signs, so errors add up like the terms of a random walk.
#pragma once

#include <math.h>

#include "base/octave.h"
#include "base/vector.h"
#include "problem/problem.h"
#include "ref/function.h"
#include "tensor/dtype.h"

// An output may be this many standard deviations from its value.
#define DEVIATIONS 8.0

// Covers what a kernel flushes to zero.
#define LEAST_ERROR 0x1p-100

struct noisy {
    double value, variance;
};

static inline struct noisy noisy_exact(double value) {
    return (struct noisy){value, 0};
}

static inline double noisy_bound(struct noisy x) {
    return DEVIATIONS * sqrt(x.variance) + LEAST_ERROR;
}

// The result of one operation in f32, whose operands' errors come to `variance`.
static inline struct noisy noisy_result(double value, double variance) {
    return (struct noisy){value, variance + ROUNDOFF * ROUNDOFF * value * value};
}

static inline struct noisy noisy_add(struct noisy a, struct noisy b) {
    return noisy_result(a.value + b.value, a.variance + b.variance);
}

// For a state that is carried from step to step, where the same error may come again each time.
static inline struct noisy noisy_add_related(struct noisy a, struct noisy b) {
    return noisy_result(a.value + b.value,
                        a.variance + b.variance + 2 * sqrt(a.variance * b.variance));
}

static inline struct noisy noisy_subtract(struct noisy a, struct noisy b) {
    return noisy_add(a, (struct noisy){-b.value, b.variance});
}

static inline struct noisy noisy_complement(struct noisy x) {
    return noisy_subtract(noisy_exact(1), x);
}

static inline struct noisy noisy_multiply(struct noisy a, struct noisy b) {
    const double second_order = DEVIATIONS * DEVIATIONS * a.variance * b.variance;
    return noisy_result(a.value * b.value, a.value * a.value * b.variance +
                                               b.value * b.value * a.variance + second_order);
}

// Gives the values and the bounds of `count` neighbours.
void noisy_bounds(const struct noisy *x, int64_t count, double *values, double *bounds);

// Applies logistic, tanh or relu to `count` neighbours, with vector functions if `path` allows
// them.
void noisy_activate(const struct function *function, enum reference_path path, struct noisy *x,
                    int64_t count);

// The derivatives of those functions, as kernels compute them from the result `y`.
struct noisy noisy_slope(const struct function *function, struct noisy y);

static inline struct noisy noisy_tanh_slope(struct noisy y) {
    const double x = y.value;
    const double change = fabs(2 * x) + DEVIATIONS * sqrt(y.variance);
    return noisy_result(1 - x * x, change * change * y.variance + ROUNDOFF * ROUNDOFF * x * x);
}

static inline struct noisy noisy_logistic_slope(struct noisy y) {
    const double x = y.value;
    const double change = fabs(1 - 2 * x) + DEVIATIONS * sqrt(y.variance);
    return noisy_result(x * (1 - x), change * change * y.variance + ROUNDOFF * ROUNDOFF * x * x);
}

// The values that a kernel can keep: those of a float type, or int8 codes of value * scale + shift.
struct storage {
    enum dtype dtype;
    double scale, shift;
    // The distance between neighbours: a share of a float's octave, and no less than the least.
    // Both are 0 for f32.
    double spacing, least_spacing;
    // The same for rounding, in codes and for f32 too; the range to which codes saturate; and the
    // magnitude past which they become infinite.
    double step, least_step, lowest, highest, finite;
};

struct storage storage_of(enum dtype dtype, double scale, double shift);

static inline bool storage_has_codes(const struct storage *storage) {
    return storage->dtype == DTYPE_S8 || storage->dtype == DTYPE_U8;
}

static inline double storage_spacing(const struct storage *storage, double value) {
    return greater(octave_of(value) * storage->spacing, storage->least_spacing);
}

// Rounds by adding a number whose last place is the step, and so can be vectorised.
static inline double storage_round(const struct storage *storage, double value) {
    const double code =
        clamp(value * storage->scale + storage->shift, storage->lowest, storage->highest);
    const double addend = 0x1.8p52 * greater(octave_of(code) * storage->step, storage->least_step);
    const double rounded = (code + addend) - addend;
    const double kept = fabs(rounded) > storage->finite ? rounded * (double)INFINITY : rounded;
    return (kept - storage->shift) / storage->scale;
}

// A value that a kernel may round, or keep in f32.
static inline struct noisy noisy_maybe_round(const struct storage *storage, struct noisy x) {
    const double spacing = storage_spacing(storage, x.value);
    return (struct noisy){x.value, x.variance + spacing * spacing * (1.0 / 12)};
}

// A value that it must round. Where all that it can have gives one result, no error is left. Near a
// tie the error is half a step, which is more than the average.
static inline struct noisy noisy_round(const struct storage *storage, struct noisy x) {
    if (storage->dtype == DTYPE_F32)
        return x;
    const double low = storage_round(storage, x.value - noisy_bound(x));
    const bool is_sure = low == storage_round(storage, x.value + noisy_bound(x));
    const double spacing = storage_spacing(storage, x.value);
    const double error = storage_round(storage, x.value) - x.value;
    const double variance = x.variance + greater(spacing * spacing * (1.0 / 12), error * error);
    return (struct noisy){is_sure ? low : x.value, is_sure ? 0 : variance};
}
