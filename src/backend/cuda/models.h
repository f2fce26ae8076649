// The GPUs of --gpu-model, as cuDNN needs to know them to make plans without a device.
#pragma once

#include "backend/cuda/gpu.h"

// Fills the GPU's name and architecture. The caller destroys *model if it is set.
bool models_describe(enum gpu_model which, cudnnBackendDescriptor_t *model,
                     struct device_info *info, struct error *error);
