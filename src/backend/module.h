// The CUDA back end is a module, so that dnnprobe starts where NVIDIA's libraries are missing.
#pragma once

#include "backend/backend.h"
#include "config.h"

// What the module exports under MODULE_SYMBOL. It shares structs with the executable, so both must
// come from one build.
struct module {
    char version[32];
    size_t shared_bytes;
    const struct backend *backend;
};

#define MODULE_SYMBOL dnnprobe_module
#define MODULE_SHARED_BYTES                                                                        \
    (sizeof(struct problem) + sizeof(struct signature) + sizeof(struct backend) +                  \
     sizeof(struct kernel) + sizeof(struct device_info))

// Loads the file that DNNPROBE_CUDA_MODULE names, or else the one that was built or installed with
// this executable. It stays loaded.
const struct backend *module_load_cuda(struct error *error);
