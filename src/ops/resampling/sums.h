// What the scalar reference of resampling and its fast path share: the terms of an output, and the
// bound on their sum. docs/small-ops.md derives that.
#pragma once

#include <float.h>
#include <math.h>

#include "ops/resampling/weights.h"
#include "ref/reference.h"

// The choices within the bound, as limits, so that a loop over outputs has no branches.
struct sum_limits {
    double roundoff, least; // of the accumulator
    double few_terms;       // a sum of no more gets the bound for the worst case
    double copy_terms;      // 1 if a single term is only copied, and otherwise negative
    double exact_below;     // terms whose magnitudes add up to less have no rounding error
    double exact_doubt;     // the most doubt that is left then
    double unknown_from;    // the sum of magnitudes from which nothing can be said; NaN if none
};

struct resampling {
    struct resampling_axis axes[SPATIAL_AXES];
    const struct tensor *input;  // src, or the gradient of dst
    int64_t sizes[SPATIAL_AXES]; // of the output
    struct sum_limits limits;
    bool is_linear, is_forward;
};

bool resampling_fast_path(const void *core, core_sink *sink, void *context);

struct total {
    double value, magnitude, squares, terms;
    double doubt;
};

// Adding to minus zero keeps the sign of a zero that is copied.
static inline struct total total_empty(const struct resampling *resampling) {
    return (struct total){resampling->is_forward ? -0.0 : 0};
}

// An infinity whose weight may be zero makes the doubt infinite, and not the value.
static inline struct total total_add(struct total total, double x, double weight,
                                     double most_weight) {
    const double largest = 2 * weight > most_weight ? (double)NAN : (double)INFINITY;
    const double doubt = (most_weight - weight) * fabs(x);
    const double size = lesser(fabs(x), (double)INFINITY);
    return (struct total){total.value + (size >= largest ? 0 : weight * x),
                          total.magnitude + most_weight * fabs(x),
                          total.squares + most_weight * x * most_weight * x, total.terms + 1,
                          total.doubt + (most_weight > weight ? doubt : 0)};
}

// A term is rounded on its way to f32, once for the weight along each axis, and in each addition.
// Terms with random signs have a sum of about the size of their norm, and then the roundings of the
// additions cancel as they do.
static inline double total_error(struct sum_limits limits, struct total total) {
    const double worst = total.terms * total.magnitude;
    const double norm = sqrt(total.squares);
    const double size = fabs(total.value);
    const double likely = lesser(4 * sqrt(total.terms) * (2 * norm + size), worst);
    const double summing = ((total.terms > limits.few_terms) & (size < 8 * norm)) ? likely : worst;
    const double underflow = total.terms * ((double)FLT_MIN + 4 * limits.least);
    const double copied = fabs(total.value - (double)(float)total.value);
    double error = total.doubt +
                   limits.roundoff * ((1 + SPATIAL_AXES) * total.magnitude + summing) +
                   (total.magnitude > 0 ? underflow : 0);
    error = total.magnitude < limits.exact_below ? lesser(limits.exact_doubt, total.doubt) : error;
    error = ((total.terms == limits.copy_terms) & (total.doubt == 0)) ? greater(copied, 0) : error;
    return total.magnitude >= limits.unknown_from ? (double)INFINITY : error;
}
