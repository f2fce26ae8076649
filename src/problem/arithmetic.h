// Documented limits of a kernel's arithmetic, which test data and error bounds have to respect.
#pragma once

#include <stdbool.h>

struct arithmetic {
    bool sums_pairs_in_16_bits; // it adds pairs of u8 x s8 products with saturation
    bool halves_weights;        // it halves s8 weights if the source is s8 too
    bool may_sum_in_bf16;       // the sum of an average, or of its gradient, may be kept in bf16
    bool adds_zero;             // to a value that it only copies, which makes -0 into +0
};
