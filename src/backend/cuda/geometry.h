// Every tensor of a problem, seen from its outputs. Their axes are those of a matmul's dst, or
// else image, group, channel in the group, and three in space.
#pragma once

#include "backend/cuda/plan.h"

enum { AXIS_IMAGE, AXIS_GROUP, AXIS_CHANNEL, AXIS_SPACE };

// A tensor with the axes of src or of the weights, such as one of those or its zero point.
struct factor {
    struct array over; // the outputs' axes; of size 1 where it does not vary
    int64_t depth_stride;
    int64_t window_strides[SPATIAL_AXES];
};

// `array` has the axes of dst.
struct array geometry_output(const struct plan *plan, const struct array *array);
struct array geometry_bias(const struct plan *plan, const struct array *bias);
struct factor geometry_factor(const struct plan *plan, enum factor_side side,
                              const struct array *array);

// How many channels, or columns of src, go into one output.
int64_t geometry_depth(const struct plan *plan);

static inline bool geometry_varies_in_window(const struct factor *factor) {
    return factor->window_strides[0] || factor->window_strides[1] || factor->window_strides[2];
}

// How the window moves along a spatial axis, without a tensor's strides or a space's axis.
struct slide geometry_slide(const struct plan *plan, int axis);
struct interior geometry_interior(const struct plan *plan, int axis);
