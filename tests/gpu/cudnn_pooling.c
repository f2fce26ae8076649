// The pooling of the double's cuDNN.
#include <math.h>

#include "cudnn_tensors.h"

struct pooling {
    cudnnPoolingMode_t mode;
    int64_t kernel[3];
    struct cudnn_window window;
};

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t *poolingDesc) {
    MAY_FAIL;
    *poolingDesc = double_new(sizeof(struct pooling));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc,
                                          cudnnPoolingMode_t mode,
                                          UNUSED cudnnNanPropagation_t maxpoolingNanOpt, int nbDims,
                                          const int windowDimA[], const int paddingA[],
                                          const int strideA[]) {
    MAY_FAIL;
    struct pooling *pooling = (struct pooling *)poolingDesc;
    *pooling = (struct pooling){mode, {1}, {.strides = {1}, .dilations = {1, 1, 1}}};
    for (int i = 0, axis = 3 - nbDims; i < nbDims; i++, axis++) {
        pooling->kernel[axis] = windowDimA[i];
        pooling->window.before[axis] = pooling->window.after[axis] = paddingA[i];
        pooling->window.strides[axis] = strideA[i];
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t poolingDesc) {
    double_delete(poolingDesc);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *tensorDesc) {
    MAY_FAIL;
    *tensorDesc = double_new(sizeof(struct cudnn_tensor));
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensorDesc,
                                         cudnnDataType_t dataType, int nbDims, const int dimA[],
                                         const int strideA[]) {
    MAY_FAIL;
    int64_t sizes[8] = {0};
    int64_t strides[8] = {0};
    for (int axis = 0; axis < nbDims; axis++) {
        sizes[axis] = dimA[axis];
        strides[axis] = strideA[axis];
    }
    *(struct cudnn_tensor *)tensorDesc = tensor_make((int)dataType, nbDims, sizes, strides);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc) {
    double_delete(tensorDesc);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                  const void *alpha, cudnnTensorDescriptor_t xDesc, const void *x,
                                  const void *beta, cudnnTensorDescriptor_t yDesc, void *y) {
    MAY_FAIL;
    const struct pooling *pooling = (struct pooling *)poolingDesc;
    const bool is_max = pooling->mode == CUDNN_POOLING_MAX;
    struct cudnn_tensor from = *(struct cudnn_tensor *)xDesc;
    struct cudnn_tensor to = *(struct cudnn_tensor *)yDesc;
    REQUIRE(*(const float *)alpha == 1 && *(const float *)beta == 0 && from.dtype == to.dtype);
    window_require_sizes(&pooling->window, &from, pooling->kernel, &to);
    tensor_place(&from, x);
    tensor_place(&to, y);
    if (double_bug_is("fussy"))
        return CUDNN_STATUS_NOT_SUPPORTED;
    if (!double_queue(*(void **)handle, 30))
        return CUDNN_STATUS_SUCCESS;
    for (int64_t index = 0; index < tensor_count(to.sizes, 5); index++) {
        int64_t output[5];
        double value = is_max ? -(double)INFINITY : 0;
        double count = 0;
        tensor_unravel(index, to.sizes, 5, output);
        for (int64_t i = 0; i < tensor_count(pooling->kernel, 3); i++) {
            int64_t tap[3];
            int64_t input[5] = {output[0], output[1]};
            tensor_unravel(i, pooling->kernel, 3, tap);
            const bool is_inside = window_slide(&pooling->window, &from, output, tap, input);
            count += is_inside || pooling->mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
            if (!is_inside)
                continue;
            const double element = double_read(from.dtype, x, tensor_offset(&from, input));
            value = is_max ? fmax(value, element) : value + element;
        }
        double_write(to.dtype, y, tensor_offset(&to, output), is_max ? value : value / count);
    }
    return CUDNN_STATUS_SUCCESS;
}
