// The sum of a row of terms, and how far an f32 kernel's sum of them may be off, in any order.
// docs/checking.md derives the bounds.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct row_sum {
    double value;
    double magnitude;    // the sum of the terms' magnitudes
    double drift;        // what terms that are too small to register may lose together
    double likely_error; // for random terms, whose rounding errors mostly cancel
    double worst_error;  // for any terms
    bool is_exact;       // f32 holds every partial sum, in any order
};

struct row_sum row_sum_of(const double *terms, int64_t count);

// The bound for terms that the kernel has rounded itself. `is_structured` says that they are not
// random: they come from the user, or from a type so narrow that they repeat.
static inline double row_sum_error(const struct row_sum *sum, bool is_structured) {
    return is_structured ? sum->worst_error : sum->likely_error;
}
