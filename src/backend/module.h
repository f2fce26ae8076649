// Parts that need what a machine may lack are modules, so that dnnprobe builds and starts without
// them: the CUDA back end, and the C++ code that steers threads.
#pragma once

#include "backend/gpu_services.h"
#include "config.h"

// What the CUDA module exports under MODULE_SYMBOL. It shares structs with the executable, so both
// must come from one build.
struct module {
    char version[32];
    size_t shared_bytes;
    const struct backend *backend;
    const struct gpu_services *services;
};

#define MODULE_SYMBOL dnnprobe_module
#define MODULE_SHARED_BYTES                                                                        \
    (sizeof(struct problem) + sizeof(struct signature) + sizeof(struct backend) +                  \
     sizeof(struct kernel) + sizeof(struct device_info) + sizeof(struct gpu_services))

// Loads the file that DNNPROBE_CUDA_MODULE names, or else the one that was built or installed with
// this executable. It stays loaded.
const struct module *module_load_cuda(struct error *error);

// Loads libdnnprobe_NAME.so for good, and points `function` at its dnnprobe_NAME_open. `needs` is
// what building it takes, for the error.
bool module_find_function(const char *name, const char *needs, void *function, struct error *error);
