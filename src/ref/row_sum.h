// The sum of a row of terms, and how far a kernel's sum of them may be off, in any order.
// docs/checking.md derives the bounds.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"
#include "problem/declaration.h"

struct row_sum {
    double value;
    double magnitude;    // the sum of the terms' magnitudes
    double drift;        // what terms that are too small to register may lose together
    double likely_error; // for random terms, whose rounding errors mostly cancel
    double worst_error;  // for any terms
    int64_t rounded;     // how many of the additions the bounds count
    bool is_exact;       // the accumulator holds every partial sum, in any order
};

struct row_sum row_sum_of(const double *terms, int64_t count, struct accumulator accumulator);

// Only the value, which has the same bits on every CPU.
double row_sum_plain(const double *terms, int64_t count);

// Sums are kept in so many lanes, which gives the same bits with any length of vector.
enum { SUM_LANES = 16 };

static inline double row_sum_lanes(const double lanes[SUM_LANES]) {
    double sums[SUM_LANES / 4];
    for (int i = 0; i < SUM_LANES / 4; i++)
        sums[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// A term near the last bit of the sum is rounded the same way each time, so these errors add up.
static inline double row_sum_drift(double term, double last_bit) {
    const double lost = 2 * lesser(fabs(term), last_bit);
    return fabs(term) < 4 * last_bit ? lost : 0;
}

// The bound for terms that the kernel has rounded itself. `is_structured` says that they are not
// random: they come from the user, or from a type so narrow that they repeat.
static inline double row_sum_error(const struct row_sum *sum, bool is_structured) {
    return is_structured ? sum->worst_error : sum->likely_error;
}

// Whether a kernel may take a mean by dividing each term, or as a running mean, so that an exact
// sum is of no use. Ties must still be rounded rightly where the division is exact.
bool row_sum_may_divide_first(const struct problem *problem, double divisor);
