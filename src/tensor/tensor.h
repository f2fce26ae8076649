// dnnprobe's own copy of a tensor: dense, row-major, in its data type.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tensor/dtype.h"
#include "tensor/shape.h"

struct tensor {
    enum dtype dtype;
    struct shape shape;
    void *data;
};

// Allocates uninitialised elements. False if there is no memory.
bool tensor_create(struct tensor *tensor, enum dtype dtype, const struct shape *shape);
void tensor_free(struct tensor *tensor);
size_t tensor_bytes(const struct tensor *tensor);

static inline double tensor_get(const struct tensor *tensor, int64_t index) {
    double value = 0;
    switch (tensor->dtype) {
    case DTYPE_F32: return (double)((const float *)tensor->data)[index];
    case DTYPE_S8: return ((const int8_t *)tensor->data)[index];
    case DTYPE_U8: return ((const uint8_t *)tensor->data)[index];
    default: dtype_load(tensor->dtype, tensor->data, index, 1, 1, &value); return value;
    }
}

// Rounds `value` to the tensor's type.
void tensor_set(struct tensor *tensor, int64_t index, double value);

// The first element from `index` on that is not zero, or the count of elements.
int64_t tensor_skip_zeros(const struct tensor *tensor, int64_t index);

// Says when f32 arithmetic on some values is exact: multiples of a quantum add exactly while
// they stay below 2^24 quanta.
struct grid {
    double quantum; // a power of two that divides every value, or 0 if it would be too fine to help
    double largest; // no magnitude is greater; meaningful only with a quantum
    bool powers_of_two; // every magnitude is one, so its reciprocal is exact
};

struct grid tensor_grid(const struct tensor *tensor);
struct grid tensor_grid_of_value(double value);
