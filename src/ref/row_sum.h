// The sum of a row of terms, and how far a kernel's sum of them may be off, in any order.
// docs/checking.md derives the bounds.
#pragma once

#include <stdbool.h>
#include <stdint.h>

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

// The bound for terms that the kernel has rounded itself. `is_structured` says that they are not
// random: they come from the user, or from a type so narrow that they repeat.
static inline double row_sum_error(const struct row_sum *sum, bool is_structured) {
    return is_structured ? sum->worst_error : sum->likely_error;
}

// Whether a kernel may take a mean by dividing each term, or as a running mean, so that an exact
// sum is of no use. Ties must still be rounded rightly where the division is exact.
bool row_sum_may_divide_first(const struct problem *problem, double divisor);
