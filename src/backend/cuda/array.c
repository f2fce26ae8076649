#include "backend/cuda/array.h"

struct order array_row_major(int64_t first, int64_t end) {
    struct order order = {0};
    while (first < end)
        order.axes[order.count++] = (int)first++;
    return order;
}

struct order array_order(const struct array *array, int64_t first, int64_t end) {
    struct order order = array_row_major(first, end);
    for (int i = 1; i < order.count; i++) {
        const int axis = order.axes[i];
        int place = i;
        for (; place > 0 && array->strides[order.axes[place - 1]] < array->strides[axis]; place--)
            order.axes[place] = order.axes[place - 1];
        order.axes[place] = axis;
    }
    return order;
}

struct order array_with_last(int64_t rank, int last) {
    struct order order = array_row_major(0, rank);
    for (int i = last; i < rank; i++)
        order.axes[i] = i + 1 < rank ? i + 1 : last;
    return order;
}

struct array array_dense(int slot, enum dtype dtype, const struct shape *shape,
                         const struct order *order) {
    struct array array = {slot, dtype, *shape};
    int64_t stride = 1;
    for (int i = order->count - 1; i >= 0; i--) {
        array.strides[order->axes[i]] = stride;
        stride *= shape->dims[order->axes[i]];
    }
    return array;
}

struct array array_transposed(const struct array *array) {
    struct array view = *array;
    const int64_t last = array->shape.rank - 1;
    for (int i = 0; i < 2; i++) {
        view.shape.dims[last - i] = array->shape.dims[last - 1 + i];
        view.strides[last - i] = array->strides[last - 1 + i];
    }
    return view;
}

int64_t array_merged_stride(const struct array *array, const struct shape *over,
                            const struct order *order, int64_t otherwise) {
    int64_t innermost = otherwise;
    int64_t size = 1;
    for (int i = order->count - 1; i >= 0; i--) {
        const int axis = order->axes[i];
        if (over->dims[axis] == 1)
            continue;
        if (size == 1)
            innermost = array_stride(array, axis);
        else if (array_stride(array, axis) != innermost * size)
            return -1;
        size *= over->dims[axis];
    }
    return innermost;
}

bool array_lies_like(const struct array *array, const struct array *other) {
    bool alike = array->dtype == other->dtype && shape_equal(&array->shape, &other->shape);
    for (int axis = 0; alike && axis < array->shape.rank; axis++)
        alike = array_stride(array, axis) == array_stride(other, axis);
    return alike;
}

int64_t array_span(const struct array *array) {
    int64_t last = array->offset;
    for (int axis = 0; axis < array->shape.rank; axis++)
        last += (array->shape.dims[axis] - 1) * array->strides[axis];
    return last + 1;
}
