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
