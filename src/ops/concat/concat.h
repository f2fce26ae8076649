// Concatenation of any number of tensors along one axis, each with a scale of its own.
#pragma once

#include "ops/common/inputs.h"

#define PORT_INPUT_SCALE "src_scale"
#define SCALE_PREFIX "msrc"

struct input_scales {
    bool is_given[MOST_INPUTS];
    float values[MOST_INPUTS];
};

// The inputs have the problem's first shape, except that they have `sizes` along `uneven_axis`.
struct concat_params {
    struct input_tags tags;
    int axis;
    int count;
    int uneven_axis; // 0 where all shapes are equal
    int64_t sizes[MOST_INPUTS];
    struct input_scales scales;
};

extern const struct syntax concat_syntax;
extern const struct option concat_scales_option;

struct shape concat_input_shape(const struct problem *problem, int input);

void concat_choose_data(const struct datagen *datagen);
void concat_choose_ties(const struct datagen *datagen);
void concat_choose_edges(const struct datagen *datagen);
bool concat_reference(const struct operands *operands, struct references *references);
