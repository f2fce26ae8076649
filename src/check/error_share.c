#include "check/error_share.h"

#include <math.h>

#include "base/octave.h"

// Half the distance between neighbours of a type: `relative` times a power of two, or at least
// `least`.
struct spacing {
    double relative, least, lowest, highest;
};

static struct spacing spacing_of(enum dtype dtype) {
    const struct dtype_info *type = dtype_info(dtype);
    // Integers pass through f32, and its subnormal numbers may be flushed.
    const double relative = type->is_integer ? ROUNDOFF : ldexp(1, -type->mantissa_bits - 1);
    const double least =
        type->is_integer ? 0.5 : greater(ldexp(relative, 1 - type->exponent_bias), 0x1p-125);
    return (struct spacing){relative, least, type->lowest, type->highest};
}

static inline double least_error(const struct spacing *spacing, double exact, double got) {
    return fabs(got - clamp(exact, spacing->lowest, spacing->highest)) -
           greater(octave_of(got) * spacing->relative, spacing->least);
}

// Takes the middle of each interval for the exact value, and marks the shares that then pass
// `least`.
VECTORIZED static int64_t find_candidates(const struct spacing *spacing,
                                          const struct intervals *run, const double *got,
                                          double least, double *restrict marks) {
    const struct spacing own = *spacing;
    int64_t count = 0;
#pragma omp simd reduction(+ : count)
    for (int64_t i = 0; i < run->count; i++) {
        const double half = (run->high[i] - run->low[i]) / 2;
        const int64_t passes = (run->unjudged[i] == 0) & (half > 0) &
                               (least_error(&own, run->low[i] + half, got[i]) > least * half);
        marks[i] = passes ? 1 : 0;
        count += passes;
    }
    return count;
}

static bool has_jump(const struct epilogue *epilogue) {
    for (int i = 0; i < epilogue->count; i++) {
        const enum algorithm algorithm = epilogue->steps[i].function.algorithm;
        if (algorithm == ALG_ROUND || algorithm_is_comparison(algorithm))
            return true;
    }
    return false;
}

double error_share_of_run(const struct epilogue *epilogue, const struct intervals *run,
                          const double *values, const double *got, double least) {
    struct spacing spacing = spacing_of(epilogue->dtype);
    if (epilogue->is_stochastic) {
        spacing.relative *= 2;
        spacing.least = greater(2 * spacing.least, interval_least_normal(epilogue->dtype));
    }
    double marks[RUN_LENGTH];
    if (least >= ERROR_SHARE_MOST || interval_are_points(run) ||
        !find_candidates(&spacing, run, got, least, marks))
        return least;
    const bool jumps = has_jump(epilogue);
    for (int64_t i = 0; i < run->count; i++) {
        const double width = run->high[i] - run->low[i];
        // Where an interval straddles a jump, both of its ends are right.
        if (marks[i] == 0 ||
            least_error(&spacing, run->low[i] + width / 2, got[i]) <= least * width / 2 ||
            (jumps && width > 0x1p-10 * greater(fabs(run->low[i]), fabs(run->high[i]))))
            continue;
        const double exact = epilogue_value(epilogue, run->start + i, values[i]);
        least = greater(least_error(&spacing, exact, got[i]) /
                            greater(run->high[i] - exact, exact - run->low[i]),
                        least);
    }
    return lesser(least, ERROR_SHARE_MOST);
}
