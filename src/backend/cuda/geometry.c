#include "backend/cuda/geometry.h"

#include "base/number.h"

static int64_t groups_of(const struct plan *plan) {
    return number_max(plan->problem->window.groups, 1);
}

static struct array nowhere(const struct array *array, int64_t rank) {
    struct array over = {array->slot, array->dtype, .offset = array->offset};
    while (over.shape.rank < rank)
        shape_append(&over.shape, 1);
    return over;
}

static void place_axis(struct array *over, int64_t target, const struct array *array,
                       int64_t axis) {
    over->shape.dims[target] = array->shape.dims[axis];
    over->strides[target] = array_stride(array, axis);
}

static void split_channels(const struct plan *plan, struct array *over, const struct array *array,
                           int axis) {
    if (array->shape.dims[axis] == 1)
        return;
    const int64_t channels = array->shape.dims[axis] / groups_of(plan);
    over->shape.dims[AXIS_GROUP] = groups_of(plan);
    over->shape.dims[AXIS_CHANNEL] = channels;
    over->strides[AXIS_GROUP] = channels * array->strides[axis];
    over->strides[AXIS_CHANNEL] = array->strides[axis];
}

struct array geometry_output(const struct plan *plan, const struct array *array) {
    if (plan_is_matmul(plan))
        return *array;
    struct array over = nowhere(array, AXIS_SPACE + SPATIAL_AXES);
    place_axis(&over, AXIS_IMAGE, array, 0);
    split_channels(plan, &over, array, 1);
    for (int64_t axis = 2; axis < array->shape.rank; axis++)
        place_axis(&over, over.shape.rank - array->shape.rank + axis, array, axis);
    return over;
}

struct array geometry_bias(const struct plan *plan, const struct array *bias) {
    if (plan_is_matmul(plan))
        return *bias;
    struct array over = nowhere(bias, AXIS_SPACE + SPATIAL_AXES);
    split_channels(plan, &over, bias, 0);
    return over;
}

struct factor geometry_factor(const struct plan *plan, enum factor_side side,
                              const struct array *array) {
    const int64_t rank = array->shape.rank;
    if (plan_is_matmul(plan)) {
        const int64_t depth = rank - (side == SIDE_SOURCE ? 1 : 2);
        struct factor factor = {*array, array_stride(array, depth)};
        factor.over.shape.dims[depth] = 1;
        return factor;
    }
    const int64_t spatial = plan->problem->window.rank;
    struct factor factor = {nowhere(array, AXIS_SPACE + SPATIAL_AXES)};
    struct array *over = &factor.over;
    for (int64_t i = 1; i <= spatial; i++)
        factor.window_strides[SPATIAL_AXES - i] = array_stride(array, rank - i);
    if (side == SIDE_SOURCE) {
        place_axis(over, AXIS_IMAGE, array, 0);
        split_channels(plan, over, array, 1);
        factor.depth_stride = array_stride(over, AXIS_CHANNEL);
        over->shape.dims[AXIS_CHANNEL] = 1;
        return factor;
    }
    if (plan->problem->window.groups)
        place_axis(over, AXIS_GROUP, array, 0);
    place_axis(over, AXIS_CHANNEL, array, rank - spatial - 2);
    factor.depth_stride = array_stride(array, rank - spatial - 1);
    return factor;
}

int64_t geometry_depth(const struct plan *plan) {
    const struct shape *src = &plan->problem->shapes[0];
    return plan_is_matmul(plan) ? src->dims[src->rank - 1]
                                : plan->problem->window.input_channels / groups_of(plan);
}

struct slide geometry_slide(const struct plan *plan, int axis) {
    const struct window_axis *along = &plan->problem->window.axes[axis];
    if (plan_is_matmul(plan))
        return (struct slide){-1, 1, 1, 1, 1};
    return (struct slide){-1,
                          (int32_t)along->input,
                          (int32_t)along->kernel,
                          (int32_t)along->stride,
                          (int32_t)along->dilation + 1,
                          (int32_t)along->padding};
}

struct interior geometry_interior(const struct plan *plan, int axis) {
    const struct window_axis *along = &plan->problem->window.axes[axis];
    const int64_t room = along->input + along->padding - window_reach(along);
    const int64_t first = number_divide_up(along->padding, along->stride);
    const int64_t last = room < 0 ? -1 : number_min(room / along->stride, along->output - 1);
    return first <= last ? (struct interior){(uint32_t)first, (uint32_t)last}
                         : (struct interior){0};
}
