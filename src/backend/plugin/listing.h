// A plug-in's kernels as plain values, which a worker can send to its supervisor.
#pragma once

#include "backend/backend.h"

// The size of a kernel's .handles or .arithmetic, with its end.
enum { KERNEL_WORDS_SIZE = 4096 };

struct listed_kernel {
    int total; // of the plug-in's kernels
    char name[128];
    char op[32];
    char handles[KERNEL_WORDS_SIZE];
    char arithmetic[KERNEL_WORDS_SIZE];
    bool is_on_gpu;
};

// The device must be a plug-in's, and have a kernel with this index.
void plugin_list_kernel(const struct device *device, int index, struct listed_kernel *listed);
