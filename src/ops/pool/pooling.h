// What the scalar reference of pooling and its fast path share: the windows, and the bounds.
#pragma once

#include <math.h>

#include "base/number.h"
#include "ops/pool/pool.h"
#include "ref/reference.h"
#include "ref/row_sum.h"

#define BF16_ROUNDOFF 0x1p-8

struct pooling {
    enum pooling_algorithm algorithm;
    struct window_axis axes[SPATIAL_AXES];
    int64_t planes;                // channels times images
    int64_t inputs, outputs, taps; // of one plane
    const struct tensor *src;
    const struct tensor *incoming; // the gradient of dst
    struct accumulator accumulator;
    const struct problem *problem;
    bool sums_exactly;
    bool structured;
    bool sums_in_bf16;   // and is not exact in it
    double sum_roundoff; // of the type in which the backward pass may add
};

bool pooling_fast_path(const void *core, core_sink *sink, void *context);

// Coordinates along one axis.
struct span {
    int64_t first, step, count;
};

// The coordinates that a window's taps have inside the image.
static inline struct span pooling_taps(const struct window_axis *axis, int64_t place) {
    const int64_t step = axis->dilation + 1;
    const int64_t start = place * axis->stride - axis->padding;
    const int64_t skipped = number_divide_up(number_max(-start, 0), step);
    const int64_t end =
        number_min(axis->kernel, number_divide_up(number_max(axis->input - start, 0), step));
    return (struct span){start + skipped * step, step, number_max(end - skipped, 0)};
}

// The places of the windows that reach over a coordinate from `low` to `high`, if only with a gap.
static inline struct span pooling_windows_near(const struct window_axis *axis, int64_t low,
                                               int64_t high) {
    const int64_t reach = window_reach(axis) - 1;
    const int64_t first =
        number_divide_up(number_max(low + axis->padding - reach, 0), axis->stride);
    const int64_t end = number_min(axis->output, (high + axis->padding) / axis->stride + 1);
    return (struct span){first, 1, number_max(end - first, 0)};
}

// `count` is the number of the window's taps inside the image.
static inline double pooling_divisor(const struct pooling *pooling, int64_t count) {
    return (double)(pooling->algorithm == POOLING_AVERAGE_WITH_PADDING ? pooling->taps : count);
}

struct pooled {
    double value, error;
};

// A window that holds only padding has no maximum.
static inline struct pooled pooling_maximum(int64_t count, double most, double magnitudes) {
    const bool is_known = (count > 0) & (magnitudes < (double)INFINITY);
    return (struct pooled){is_known ? most : 0,
                           is_known ? fabs(most - (double)(float)most) : (double)INFINITY};
}

// What the averages of all windows with one number of taps inside the image have in common. Its
// choices are limits and factors, so that a loop over such windows has no branches.
struct averaging {
    double count, divisor;
    double root, reciprocal; // of those two
    double least_tight;      // infinite if the roundings of a sum may not cancel
    double most_units;       // of a sum's error: 0 if sums are exact
    double exact_units;      // 0 if the division is exact, and otherwise negative
    double bf16_roundoff;    // 0 unless each addition may round to bf16
    double unknown_from;     // the sum of magnitudes from which nothing can be said
};

// A window that holds only padding has no average of its own.
static inline struct averaging pooling_averaging(const struct pooling *pooling, int64_t count) {
    const double divisor = pooling_divisor(pooling, count);
    const bool is_exact =
        pooling->sums_exactly && !row_sum_may_divide_first(pooling->problem, divisor);
    const bool is_narrow = pooling->accumulator.roundoff > ROUNDOFF;
    return (struct averaging){
        .count = (double)count,
        .divisor = greater(divisor, 1),
        .root = sqrt((double)count),
        .reciprocal = 1 / greater(divisor, 1),
        .least_tight = pooling->structured ? (double)INFINITY : 0,
        .most_units = is_exact ? 0 : (double)INFINITY,
        .exact_units = tensor_grid_of_value(divisor).powers_of_two ? 0 : -1,
        .bf16_roundoff = pooling->sums_in_bf16 ? BF16_ROUNDOFF : 0,
        .unknown_from = divisor == 0 ? 0
                        : is_narrow  ? pooling->accumulator.highest
                                     : (double)INFINITY,
    };
}

// The bound of a contraction with ones, and then one division.
static inline struct pooled pooling_average(struct accumulator accumulator, struct averaging of,
                                            double sum, double magnitudes, double squares) {
    const double tight = greater(of.least_tight, 8 * of.root * (sqrt(squares) + fabs(sum)));
    const double units = lesser(of.most_units, lesser(tight, 2 * of.count * magnitudes));
    const double value = sum / of.divisor;
    const double rounding = accumulator.roundoff * (units * of.reciprocal + 4 * fabs(value)) +
                            of.count * accumulator.least;
    const double error =
        (units <= of.exact_units ? 0 : rounding) +
        of.bf16_roundoff * of.reciprocal * lesser(tight, (of.count - 1) * magnitudes);
    return (struct pooled){value, magnitudes >= of.unknown_from ? (double)INFINITY : error};
}

// What the additions may lose in an element of diff_src that has so many terms.
static inline double pooling_gradient_error(const struct pooling *pooling, double terms,
                                            double magnitudes) {
    return (2 * pooling->accumulator.roundoff * (terms + 2) +
            (terms > 1 ? terms : 0) * pooling->sum_roundoff) *
               magnitudes +
           terms * pooling->accumulator.least;
}
