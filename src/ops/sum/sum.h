// The sum of any number of tensors of one shape, each with a type and a scale of its own.
#pragma once

#include "ops/common/inputs.h"

struct sum_types {
    int count; // of the inputs
    uint8_t of_input[MOST_INPUTS];
};

// One for all inputs, or one each.
struct sum_scales {
    int count;
    float of_input[MOST_INPUTS];
};

struct sum_params {
    struct input_tags tags;
    struct sum_types types;
    struct sum_scales scales;
};

static inline const struct sum_params *sum_params(const struct problem *problem) {
    return PARAMS_OF(problem, sum_params);
}

static inline float sum_scale(const struct sum_params *params, int input) {
    return params->scales.of_input[input % params->scales.count];
}

enum sum_mistake {
    SUM_LOSES_LAST = 1,
    SUM_IGNORES_SCALES,
    SUM_SHARES_FIRST_SCALE,
    SUM_NARROWS_SCALES,
    SUM_ACCUMULATES_IN_DST,
};

void sum_choose_data(const struct datagen *datagen);
void sum_choose_ties(const struct datagen *datagen);
void sum_choose_edges(const struct datagen *datagen);
bool sum_reference(const struct operands *operands, struct references *references);
