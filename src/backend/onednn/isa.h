// The instruction set that the library's CPU kernels use, and the types that it gives them.
#pragma once

#include "backend/onednn/device.h"

// Sets `isa_name` and `features` of a device whose engine has started.
void isa_read(struct device *device);
