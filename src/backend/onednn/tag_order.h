// What a tag means for one shape. Different tags can put the elements in the same places.
#pragma once

#include "problem/signature.h"

// The loops that walk a tensor in memory order, from the outermost. None has only one step, and
// neighbours are over different axes.
struct tag_order {
    int count;
    struct tag_loop {
        int axis;
        int64_t steps;
    } loops[TAG_SIZE];
    bool is_padded;
};

// The tag is in the letters a, b, c..., and is not `any`.
struct tag_order tag_order_of(const struct tag *tag, const struct shape *shape);

// These are false for an argument whose tag is `any`, or that has strides.
bool tag_order_is_padded(const struct argument *argument);
bool tag_order_is_row_major(const struct argument *argument);
bool tag_order_is_channels_last(const struct argument *argument);
bool tag_order_is_same(const struct argument *a, const struct argument *b);
