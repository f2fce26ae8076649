// The peaks of an NVIDIA GPU, from its properties.
#pragma once

#include "backend/backend.h"
#include "roof/peaks.h"

// False if the device has not given them. One of an unknown generation gets no arithmetic peaks.
bool gpu_peaks_get(const struct device_info *device, struct peaks *peaks);
