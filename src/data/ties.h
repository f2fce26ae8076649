// The data of the ties pass: exact sums, of which many lie midway between two values of dst.
#pragma once

#include "data/datagen.h"

// An output is a sum of `terms` products of the two factors, times the scales. All but `first` may
// be NULL.
struct tie_request {
    struct fill_rule *first, *second;
    double terms;
    struct fill_rule *scales[2];
};

// Changes the rules of the exact pass, those of the bias and the post-ops included. Returns the
// deviation of the scaled sums.
double ties_aim(const struct datagen *datagen, struct tie_request request);

// The same for an op that has a `summation`.
void ties_aim_products(const struct datagen *datagen);

// Gives a copy of a problem other scales and zero points than it states. The scales are powers of
// two.
void ties_change_quantization(struct problem *problem);

// A power of two near a stated scale, but never that scale itself.
double ties_other_scale(double stated);
