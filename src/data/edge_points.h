// The values that random data rarely hits: where functions change their formula or overflow, where
// a conversion saturates or has a tie, and the special values of floats.
#pragma once

#include <math.h>

#include "data/datagen.h"

struct edge_request {
    struct post_op function; // that the op applies before its post-ops; ALG_UNDEF for none
    double most;             // the greatest finite magnitude that the op can take
    bool has_specials;       // infinities, NaNs, negative zero and subnormal numbers too
};

// Whether the case has a function that is more than a relu.
bool edge_points_has_function(const struct problem *problem, struct edge_request request);

// Makes `rule` go through the points, which the recipe keeps. All such rules of a recipe share
// them.
void edge_points_choose(const struct datagen *datagen, struct fill_rule *rule,
                        struct edge_request request);
