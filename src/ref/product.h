// Makes a whole reference of a contraction: zero points, scales, bias, post-ops and error bounds.
#pragma once

#include "base/vector.h"
#include "ref/contraction.h"

// How one of the problem's tensors enters a contraction.
struct product_input {
    const char *port;
    bool is_ones; // in place of a tensor; the factor then has no strides
    // For each of its axes, the output's axis that it becomes, or -1 if it is summed over or
    // slides. Neighbours may become the same one, as groups and their channels do.
    int output_axis[MAX_RANK];
};

struct product {
    struct contraction contraction; // its geometry and strides; the rest is filled in
    struct product_input left, right;
    const char *output;
    struct shape bias_view; // the bias's shape among the output's dimensions
};

// False if there is no memory.
bool product_build(const struct product *product, const struct operands *operands,
                   struct reference *reference);

// How many times the largest term no partial sum of so many exceeds, if their signs are random.
static inline double product_likely_reach(double terms) {
    return lesser(terms, 7 * sqrt(terms));
}
