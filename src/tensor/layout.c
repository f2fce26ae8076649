#include "tensor/layout.h"

#include <inttypes.h>

#include "base/text.h"

int64_t layout_axis_offset(const struct layout *layout, int64_t axis, int64_t index) {
    int64_t offset = 0;
    int64_t stride = 1;
    for (int block = layout->block_count - 1; block >= 0; block--) {
        if (layout->block_axes[block] == axis) {
            offset += index % layout->block_sizes[block] * stride;
            index /= layout->block_sizes[block];
        }
        stride *= layout->block_sizes[block];
    }
    return offset + index * layout->strides[axis];
}

bool layout_is_own(const struct layout *layout) {
    const struct layout dense = layout_dense(layout->dtype, &layout->shape);
    bool is_own = !layout->is_opaque && layout->block_count == 0 && layout->bytes == dense.bytes &&
                  dtype_info(layout->dtype)->bits >= 8;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        is_own = is_own &&
                 (layout->shape.dims[axis] == 1 || layout->strides[axis] == dense.strides[axis]);
    return is_own;
}

bool layout_equal(const struct layout *a, const struct layout *b) {
    bool equal = a->dtype == b->dtype && shape_equal(&a->shape, &b->shape) && a->bytes == b->bytes;
    for (int axis = 0; axis < a->shape.rank; axis++) {
        for (int64_t index = 0; equal && index < a->shape.dims[axis]; index++)
            equal = layout_axis_offset(a, axis, index) == layout_axis_offset(b, axis, index);
    }
    return equal;
}

int64_t layout_offset(const struct layout *layout, int64_t index) {
    int64_t position[MAX_RANK];
    shape_locate(&layout->shape, index, position);
    int64_t offset = 0;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        offset += layout_axis_offset(layout, axis, position[axis]);
    return offset;
}

static size_t bytes_of(const struct layout *layout, int64_t elements) {
    return ((size_t)elements * (size_t)dtype_info(layout->dtype)->bits + 7) / 8;
}

struct layout layout_dense(enum dtype dtype, const struct shape *shape) {
    struct layout layout = {.dtype = dtype, .shape = *shape, .padded = *shape};
    for (int axis = 0; axis < shape->rank; axis++)
        layout.strides[axis] = shape_count_between(shape, axis + 1, shape->rank);
    layout.bytes = bytes_of(&layout, shape_count(shape));
    return layout;
}

struct layout layout_plain(enum dtype dtype, const struct shape *shape, const struct tag *order) {
    struct layout layout = layout_dense(dtype, shape);
    for (int64_t i = shape->rank - 1, stride = 1; i >= 0; i--) {
        const int axis = order->text[i] - 'a';
        layout.strides[axis] = stride;
        stride *= shape->dims[axis];
    }
    return layout;
}

struct tag layout_tag(const struct layout *layout) {
    struct tag tag = {""};
    int64_t outer[MAX_RANK] = {0};
    bool is_blocked[MAX_RANK] = {0};
    for (int axis = 0; axis < layout->shape.rank; axis++)
        outer[axis] = layout->padded.dims[axis];
    for (int block = 0; block < layout->block_count; block++) {
        outer[layout->block_axes[block]] /= layout->block_sizes[block];
        is_blocked[layout->block_axes[block]] = true;
    }
    // Of two axes with one stride, the one that is longer than 1 lies outside the other.
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        int place = 0;
        for (int other = 0; other < layout->shape.rank; other++)
            place += layout->strides[other] != layout->strides[axis]
                         ? layout->strides[other] > layout->strides[axis]
                     : outer[other] != outer[axis] ? outer[other] > outer[axis]
                                                   : other < axis;
        tag.text[place] = (char)((is_blocked[axis] ? 'A' : 'a') + axis);
    }
    for (int block = 0; block < layout->block_count; block++)
        text_append(tag.text, TAG_SIZE, "%" PRId64 "%c", layout->block_sizes[block],
                    (char)('a' + layout->block_axes[block]));
    return tag;
}

size_t layout_span(const struct layout *layout) {
    if (shape_count(&layout->shape) == 0)
        return 0;
    int64_t last = 0;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        last += layout_axis_offset(layout, axis, layout->padded.dims[axis] - 1);
    return bytes_of(layout, last + 1);
}

bool layout_has_padding(const struct layout *layout) {
    return !shape_equal(&layout->shape, &layout->padded);
}

bool layout_has_gaps(const struct layout *layout) {
    return !layout_has_padding(layout) &&
           (layout->bytes > bytes_of(layout, shape_count(&layout->shape)) ||
            layout_repeats(layout));
}

bool layout_repeats(const struct layout *layout) {
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        if (layout->shape.dims[axis] > 1 &&
            layout_axis_offset(layout, axis, layout->shape.dims[axis] - 1) == 0)
            return true;
    }
    return false;
}

bool layout_check_strides(const struct shape *shape, const struct shape *strides,
                          struct error *error) {
    if (strides->rank != shape->rank)
        return FAIL(error, "there are %" PRId64 " strides for %" PRId64 " dimensions",
                    strides->rank, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(shape->dims[axis], strides->dims[axis], &reach) ||
            reach > MAX_ELEMENTS)
            return FAIL(error, "stride %" PRId64 " is too large to address", strides->dims[axis]);
        for (int other = 0; other < shape->rank; other++) {
            const int64_t stride = strides->dims[other];
            if (other != axis && shape->dims[axis] > 1 && shape->dims[other] > 1 &&
                stride >= strides->dims[axis] && stride < reach)
                return FAIL(error,
                            "elements overlap: dimension %d spans %" PRId64
                            " elements, but dimension %d has stride %" PRId64,
                            axis, reach, other, stride);
        }
    }
    return true;
}
