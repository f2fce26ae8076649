// A SYCL build of oneDNN runs its CPU engine through an OpenCL driver, which it may fail to find.
#pragma once

#include "backend/onednn/api.h"

// False, with what to install or set, if the library is such a build and has no CPU device.
bool sycl_driver_check(const struct api *api, struct error *error);
