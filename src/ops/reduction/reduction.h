// Reduction: the maximum, minimum, sum, product, mean or a norm of a tensor along some of its axes.
#pragma once

#include "problem/op.h"

enum reduction_algorithm {
    REDUCTION_MAX,
    REDUCTION_MIN,
    REDUCTION_SUM,
    REDUCTION_MUL,
    REDUCTION_MEAN,
    // The sum of |x|^p, then its maximum or its sum with epsilon, and for a NORM the root of that.
    REDUCTION_NORM_MAX,
    REDUCTION_NORM_SUM,
    REDUCTION_POWER_MAX,
    REDUCTION_POWER_SUM,
    REDUCTION_COUNT
};

struct reduction_params {
    enum reduction_algorithm algorithm;
    float p, epsilon;
};

static inline const struct reduction_params *reduction_params(const struct problem *problem) {
    return PARAMS_OF(problem, reduction_params);
}

static inline bool reduction_has_powers(const struct reduction_params *params) {
    return params->algorithm >= REDUCTION_NORM_MAX;
}

static inline bool reduction_has_root(const struct reduction_params *params) {
    return params->algorithm == REDUCTION_NORM_MAX || params->algorithm == REDUCTION_NORM_SUM;
}

enum reduction_mistake {
    REDUCTION_LOSES_LAST = 1,
    REDUCTION_LOSES_TAIL_OF_8,
    REDUCTION_LOSES_TAIL_OF_16,
    REDUCTION_STARTS_FROM_ZERO,
    REDUCTION_DIVIDES_BY_ONE_LESS,
    REDUCTION_DIVIDES_BY_PADDED,
    REDUCTION_IGNORES_EPSILON,
    REDUCTION_EPSILON_AFTER_ROOT,
    REDUCTION_EPSILON_OTHER_WAY,
    REDUCTION_KEEPS_SIGNS,
};

void reduction_choose_data(const struct datagen *datagen);
void reduction_choose_ties(const struct datagen *datagen);
void reduction_choose_edges(const struct datagen *datagen);
bool reduction_reference(const struct operands *operands, struct references *references);
bool reduction_propagate(const struct propagation *propagation);
