// Arithmetic on values that a right kernel has only roughly. It carries the errors of the operands
// to the result, and adds none of its own.
#pragma once

#include <math.h>

#include "base/vector.h"
#include "ref/function.h"

// A kernel's value is at most `radius` from `middle`, and its error has a root mean square of at
// most `deviation`. An infinite radius means that nothing can be said.
struct uncertain {
    double middle, radius, deviation;
};

// Up to RUN_LENGTH of them, laid out so that loops vectorise.
struct uncertain_run {
    _Alignas(64) double middle[RUN_LENGTH];
    double radius[RUN_LENGTH], deviation[RUN_LENGTH];
};

static inline struct uncertain uncertain_at(const struct uncertain_run *run, int64_t i) {
    return (struct uncertain){run->middle[i], run->radius[i], run->deviation[i]};
}

static inline void uncertain_put(struct uncertain_run *run, int64_t i, struct uncertain x) {
    run->middle[i] = x.middle;
    run->radius[i] = x.radius;
    run->deviation[i] = x.deviation;
}

// One of two values, with no branch.
static inline struct uncertain uncertain_choose(bool first, struct uncertain a,
                                                struct uncertain b) {
    return (struct uncertain){first ? a.middle : b.middle, first ? a.radius : b.radius,
                              first ? a.deviation : b.deviation};
}

// A value may be this many deviations from its middle.
#define DEVIATIONS 8.0

static inline struct uncertain uncertain_exact(double value) {
    return (struct uncertain){value, 0, 0};
}

static inline struct uncertain uncertain_unknown(void) {
    return (struct uncertain){0, (double)INFINITY, (double)INFINITY};
}

// One of two values, or anything between them.
static inline struct uncertain uncertain_between(double low, double high) {
    return (struct uncertain){(low + high) / 2, (high - low) / 2, (high - low) / 2};
}

// The result of an op that may be off by `error`. Such a bound is about four times the typical
// error, unless it is so wide that it must stand for a choice between values.
static inline struct uncertain uncertain_result(double value, double error) {
    return (struct uncertain){value, error, error > 0x1p-6 * fabs(value) ? error : error / 4};
}

static inline double uncertain_hypot(double a, double b) {
    return sqrt(a * a + b * b);
}

// `x` with a further error that is independent of the one that it has.
static inline struct uncertain uncertain_widened(struct uncertain x, struct uncertain error) {
    return (struct uncertain){x.middle, x.radius + error.radius,
                              uncertain_hypot(x.deviation, error.deviation)};
}

static inline struct uncertain uncertain_scaled(struct uncertain x, double factor) {
    return (struct uncertain){x.middle * factor, x.radius * fabs(factor),
                              x.deviation * fabs(factor)};
}

// The operands of these may have the same error, so their deviations add up.
static inline struct uncertain uncertain_add(struct uncertain a, struct uncertain b) {
    return (struct uncertain){a.middle + b.middle, a.radius + b.radius, a.deviation + b.deviation};
}

static inline struct uncertain uncertain_subtract(struct uncertain a, struct uncertain b) {
    return uncertain_add(a, uncertain_scaled(b, -1));
}

static inline struct uncertain uncertain_multiply(struct uncertain a, struct uncertain b) {
    const double size = fabs(a.middle);
    const double other = fabs(b.middle);
    return (struct uncertain){a.middle * b.middle, a.radius * (other + b.radius) + size * b.radius,
                              a.deviation * (other + b.radius) + size * b.deviation};
}

// The value of a continuous function that moves by at most `reach` within the radius of `x`.
static inline struct uncertain uncertain_image(struct uncertain x, double value, double reach) {
    return (struct uncertain){value, reach, x.radius > 0 ? reach * x.deviation / x.radius : 0};
}

struct uncertain uncertain_apply(const struct function *function, struct uncertain x);
