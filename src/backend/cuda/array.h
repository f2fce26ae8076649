// A tensor in device memory, as the host describes it before there is any memory.
#pragma once

#include "problem/signature.h"

// The most tensors that an op of this back end has, with all its attributes.
enum { MAX_ARGUMENTS = 8 + 2 * QUANTIZED_COUNT + 2 * MAX_POST_OPS };

// The most tensors that a route may add for a library: copies of arguments, and others.
enum { MOST_SPARES = 11 };

// The places of memory after the arguments' own.
enum slot {
    SLOT_NONE = -1,
    SLOT_SOURCE = MAX_ARGUMENTS, // copies that suit the library
    SLOT_WEIGHTS,
    SLOT_RESULT,      // the library's, before our kernel
    SLOT_SOURCE_SUMS, // for zero points
    SLOT_WEIGHT_SUMS,
    SLOT_SPARES,                                // the first of them
    SLOT_WORKSPACE = SLOT_SPARES + MOST_SPARES, // the library's own
    SLOT_COUNT
};

struct array {
    int slot;
    enum dtype dtype;
    struct shape shape;
    int64_t strides[MAX_RANK];
    int64_t offset; // in elements, like the strides
};

// The axes of an array from the outermost in memory to the innermost.
struct order {
    int count;
    int axes[MAX_RANK];
};

// 0 along an axis of size 1, where the array is broadcast.
static inline int64_t array_stride(const struct array *array, int64_t axis) {
    return array->shape.dims[axis] > 1 ? array->strides[axis] : 0;
}

// The axes from `first` up to `end`, by falling stride or as they stand.
struct order array_order(const struct array *array, int64_t first, int64_t end);
struct order array_row_major(int64_t first, int64_t end);

// Row-major, but for one axis that comes last.
struct order array_with_last(int64_t rank, int last);

struct array array_dense(int slot, enum dtype dtype, const struct shape *shape,
                         const struct order *order);

// The same memory, with the last two axes swapped.
struct array array_transposed(const struct array *array);

// The one stride with which the axes, at the sizes of `over`, can be walked in that order, or -1.
// It is `otherwise` if they hold only one element.
int64_t array_merged_stride(const struct array *array, const struct shape *over,
                            const struct order *order, int64_t otherwise);

// Whether both have their elements in the same places.
bool array_lies_like(const struct array *array, const struct array *other);

// The elements from the start of the memory to the end of the array.
int64_t array_span(const struct array *array);
