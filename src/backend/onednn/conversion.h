// The library's reorder as a tool of dnnprobe's, between two memories that stay the caller's.
#pragma once

#include "backend/onednn/device.h"

struct reorder {
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[2];
    enum timed_step step;
    int place; // of the argument that it stages
};

dnnl_status_t conversion_create(const struct device *device, dnnl_memory_t from, dnnl_memory_t to,
                                struct reorder *reorder);
dnnl_status_t conversion_run(const struct device *device, const struct reorder *reorder);
