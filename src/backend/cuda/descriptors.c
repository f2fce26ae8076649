#include "backend/cuda/descriptors.h"

cudnnStatus_t descriptors_make(cudnnBackendDescriptorType_t type,
                               const struct attribute *attributes,
                               cudnnBackendDescriptor_t *descriptor) {
    cudnnStatus_t status = cudnnBackendCreateDescriptor(type, descriptor);
    for (; status == CUDNN_STATUS_SUCCESS && attributes->values; attributes++)
        status = cudnnBackendSetAttribute(*descriptor, attributes->name, attributes->type,
                                          attributes->count, attributes->values);
    return status == CUDNN_STATUS_SUCCESS ? cudnnBackendFinalize(*descriptor) : status;
}

void descriptors_free(cudnnBackendDescriptor_t *descriptors, int count) {
    while (count--) {
        if (descriptors[count])
            cudnnBackendDestroyDescriptor(descriptors[count]);
        descriptors[count] = NULL;
    }
}

cudnnDataType_t descriptors_dtype(enum dtype dtype) {
    switch (dtype) {
    case DTYPE_BF16: return CUDNN_DATA_BFLOAT16;
    case DTYPE_F16: return CUDNN_DATA_HALF;
    case DTYPE_S32: return CUDNN_DATA_INT32;
    case DTYPE_S8: return CUDNN_DATA_INT8;
    default: return CUDNN_DATA_FLOAT;
    }
}

// cuDNN also counts a wrong or incomplete installation as "not supported".
bool descriptors_is_refusal(cudnnStatus_t status) {
    switch (status) {
    case CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER:
    case CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART:
    case CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING:
    case CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE: return false;
    default: return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
    }
}
