// cuDNN's descriptors, each made in one call.
#pragma once

#include <cudnn.h>

#include "tensor/dtype.h"

struct attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *values;
};

#define ATTRIBUTE(name, type, value)                                                               \
    { CUDNN_ATTR_##name, CUDNN_TYPE_##type, 1, value }

// Creates a descriptor, sets the attributes up to the first without values, and finalizes it. The
// caller destroys *descriptor if it is set, even on failure.
cudnnStatus_t descriptors_make(cudnnBackendDescriptorType_t type,
                               const struct attribute *attributes,
                               cudnnBackendDescriptor_t *descriptor);

// Destroys those that are set, last first, and unsets them.
void descriptors_free(cudnnBackendDescriptor_t *descriptors, int count);

cudnnDataType_t descriptors_dtype(enum dtype dtype);

// Whether a status says "not this problem", as opposed to a mistake or a fault.
bool descriptors_is_refusal(cudnnStatus_t status);
