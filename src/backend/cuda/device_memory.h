// One block of memory on the device. These are functions of struct gpu_services.
#pragma once

#include "backend/cuda/gpu.h"
#include "backend/gpu_services.h"

bool device_memory_allocate(const struct device *device, struct device_memory *memory,
                            struct outcome *outcome);
void device_memory_release(const struct device *device, struct device_memory *memory);

// These two do nothing with memory that is not allocated.
bool device_memory_copy(const struct device *device, const struct device_memory *memory,
                        enum transfer way, struct outcome *outcome);
bool device_memory_fill(const struct device *device, const struct device_memory *memory, int byte,
                        struct outcome *outcome);
