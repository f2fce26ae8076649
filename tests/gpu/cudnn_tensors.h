// The tensors and windows of the double's cuDNN.
#pragma once

#include <cudnn.h>

#include "double.h"

#define MAY_FAIL                                                                                   \
    if (double_call_fails())                                                                       \
    return CUDNN_STATUS_INTERNAL_ERROR

// Always with three spatial axes, of which the first may have been added.
struct cudnn_tensor {
    enum dtype dtype;
    int64_t sizes[5], strides[5];
    void *data;
};

struct cudnn_window {
    int64_t before[3], after[3], strides[3], dilations[3];
};

static inline enum dtype dtype_of(int type) {
    return type == CUDNN_DATA_HALF       ? DTYPE_F16
           : type == CUDNN_DATA_BFLOAT16 ? DTYPE_BF16
           : type == CUDNN_DATA_INT8     ? DTYPE_S8
           : type == CUDNN_DATA_INT32    ? DTYPE_S32
                                         : DTYPE_F32;
}

static inline struct cudnn_tensor tensor_make(int type, int64_t rank, const int64_t *sizes,
                                              const int64_t *strides) {
    struct cudnn_tensor tensor = {dtype_of(type), {1, 1, 1, 1, 1}};
    REQUIRE(rank == 4 || rank == 5);
    for (int axis = 0; axis < rank; axis++) {
        REQUIRE(sizes[axis] > 0 && strides[axis] > 0);
        tensor.sizes[axis < 2 ? axis : axis + 5 - rank] = sizes[axis];
        tensor.strides[axis < 2 ? axis : axis + 5 - rank] = strides[axis];
    }
    return tensor;
}

static inline int64_t tensor_count(const int64_t *sizes, int rank) {
    int64_t count = 1;
    while (rank--)
        count *= sizes[rank];
    return count;
}

static inline void tensor_place(struct cudnn_tensor *tensor, const void *data) {
    tensor->data = (void *)data;
    REQUIRE((uintptr_t)data % 32 == 0);
    double_require_device(data,
                          (size_t)(tensor_count(tensor->sizes, 5) * dtype_size(tensor->dtype)));
}

static inline int64_t tensor_offset(const struct cudnn_tensor *tensor, const int64_t at[5]) {
    int64_t offset = 0;
    for (int axis = 0; axis < 5; axis++)
        offset += at[axis] * tensor->strides[axis];
    return offset;
}

static inline void tensor_unravel(int64_t index, const int64_t *sizes, int rank, int64_t *at) {
    for (; rank--; index /= sizes[rank])
        at[rank] = index % sizes[rank];
}

// Moves `input` to the tap of the window at `output`, and says if that is inside.
static inline bool window_slide(const struct cudnn_window *window, const struct cudnn_tensor *x,
                                const int64_t output[5], const int64_t tap[3], int64_t input[5]) {
    bool is_inside = true;
    for (int i = 0; i < 3; i++) {
        input[2 + i] =
            output[2 + i] * window->strides[i] + tap[i] * window->dilations[i] - window->before[i];
        is_inside = is_inside && input[2 + i] >= 0 && input[2 + i] < x->sizes[2 + i];
    }
    return is_inside;
}

static inline void window_require_sizes(const struct cudnn_window *window,
                                        const struct cudnn_tensor *x, const int64_t *kernel,
                                        const struct cudnn_tensor *y) {
    REQUIRE(x->sizes[0] == y->sizes[0]);
    for (int i = 0; i < 3; i++) {
        const int64_t room = x->sizes[2 + i] + window->before[i] + window->after[i] -
                             (kernel[i] - 1) * window->dilations[i] - 1;
        REQUIRE(window->before[i] >= 0 && window->after[i] >= 0 && room >= 0);
        REQUIRE(window->strides[i] > 0);
        REQUIRE(y->sizes[2 + i] == room / window->strides[i] + 1);
    }
}
