#include "graph/view.h"

static void append(struct view *view, int64_t size, int64_t stride) {
    view->strides[view->shape.rank] = stride;
    shape_append(&view->shape, size);
}

struct view view_dense(const struct shape *shape) {
    struct view view = {0};
    for (int64_t axis = 0; axis < shape->rank; axis++)
        append(&view, shape->dims[axis], shape_count_between(shape, axis + 1, shape->rank));
    return view;
}

struct view view_permuted(struct view view, const struct shape *order) {
    struct view result = {0};
    for (int64_t axis = 0; axis < order->rank; axis++)
        append(&result, view.shape.dims[order->dims[axis]], view.strides[order->dims[axis]]);
    return result;
}

struct view view_swapped(struct view view, int64_t axis, int64_t other) {
    struct shape order = {0};
    for (int64_t i = 0; i < view.shape.rank; i++)
        shape_append(&order, i == axis ? other : i == other ? axis : i);
    return view_permuted(view, &order);
}

struct view view_moved(struct view view, int64_t from, int64_t to) {
    for (const int64_t step = from < to ? 1 : -1; from != to; from += step)
        view = view_swapped(view, from, from + step);
    return view;
}

struct view view_split(struct view view, int64_t axis, int64_t outer) {
    struct view result = {0};
    for (int64_t i = 0; i < view.shape.rank; i++) {
        const int64_t size = view.shape.dims[i] / (i == axis ? outer : 1);
        if (i == axis)
            append(&result, outer, size * view.strides[i]);
        append(&result, size, view.strides[i]);
    }
    return result;
}

struct view view_widened(struct view view, int64_t rank) {
    struct view result = {0};
    while (result.shape.rank + view.shape.rank < rank)
        append(&result, 1, 0);
    for (int64_t axis = 0; axis < view.shape.rank; axis++)
        append(&result, view.shape.dims[axis], view.strides[axis]);
    return result;
}

bool view_broadcast(struct view *view, const struct shape *shape) {
    *view = view_widened(*view, shape->rank);
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        if (view->shape.dims[axis] == 1) {
            view->shape.dims[axis] = shape->dims[axis];
            view->strides[axis] = 0;
        }
    }
    return shape_equal(&view->shape, shape);
}

bool view_align(struct view *view, const struct shape *shape) {
    struct view result = {*shape};
    int64_t own = 0;
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 1)
            continue;
        while (own < view->shape.rank && view->shape.dims[own] == 1)
            own++;
        if (own == view->shape.rank || view->shape.dims[own] != shape->dims[axis])
            return false;
        result.strides[axis] = view->strides[own++];
    }
    if (shape_count_between(&view->shape, own, view->shape.rank) != 1)
        return false;
    *view = result;
    return true;
}

bool view_is_dense(const struct view *view) {
    const struct view dense = view_dense(&view->shape);
    for (int64_t axis = 0; axis < view->shape.rank; axis++) {
        if (view->shape.dims[axis] > 1 && view->strides[axis] != dense.strides[axis])
            return false;
    }
    return true;
}

int64_t view_source(const struct view *view, int64_t index) {
    int64_t source = 0;
    for (int64_t axis = view->shape.rank - 1; axis >= 0; axis--) {
        source += index % view->shape.dims[axis] * view->strides[axis];
        index /= view->shape.dims[axis];
    }
    return source;
}
