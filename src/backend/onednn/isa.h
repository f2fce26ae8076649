// The instruction set that the library's CPU kernels use, and the types that it gives them.
#pragma once

#include "backend/onednn/device.h"
#include "base/architecture.h"

// Sets `isa_name` and `features` of a device whose engine has started.
void isa_read(struct device *device);

// The value of --isa for a dnnl_cpu_isa_t, or "generic". The architectures use the same numbers.
const char *isa_name(enum architecture architecture, unsigned isa);

// Asks the library whether its reference kernels take a type, which they all decide alike.
bool isa_probe_type(struct device *device, enum dtype dtype);
bool isa_probe_training(struct device *device, enum dtype dtype); // the same, to train in
