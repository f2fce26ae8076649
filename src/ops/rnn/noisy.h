// Arithmetic on f64 values that carry the variance of a right kernel's error.
//
// Intervals grow by the sum of a row's magnitudes in every product, and so say nothing after a few
// steps. But the weights have random signs, so errors add up like the terms of a random walk.
#pragma once

#include <math.h>

#include "base/vector.h"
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

// Logistic, tanh or relu.
struct noisy noisy_activate(const struct function *function, struct noisy x);

// The derivative of such a function, as kernels compute it from its result `y`.
struct noisy noisy_slope(const struct function *function, struct noisy y);

// The values that a kernel can keep: those of a float type, or int8 codes of value * scale + shift.
struct storage {
    enum dtype dtype;
    double scale, shift;
};

double storage_round(const struct storage *storage, double value);

// A value that a kernel may round, or keep in f32.
struct noisy noisy_maybe_round(const struct storage *storage, struct noisy x);

// A value that it must round. Where all that it can have gives one result, no error is left.
struct noisy noisy_round(const struct storage *storage, struct noisy x);
