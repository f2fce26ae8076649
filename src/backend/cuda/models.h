// The GPUs of --gpu-model, as cuDNN needs to know them to make plans without a device.
#pragma once

#include "backend/cuda/gpu.h"

// Fills the GPU's name and architecture. The caller destroys *model if it is set.
bool models_describe(enum gpu_model which, cudnnBackendDescriptor_t *model,
                     struct device_info *info, struct error *error);

// cuDNN offers the engines that it compiles at run time only if a driver is loaded. This loads the
// machine's, or else the toolkit's stub, in which every call fails. False if there is neither.
bool models_load_driver(struct device *device);
