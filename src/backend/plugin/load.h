// A plug-in that a worker has loaded, and its kernels.
#pragma once

#include <dnnprobe/plugin.h>

#include "backend/plugin/claims.h"

struct plugin_kernel {
    struct dnnprobe_kernel given; // with zeros for what its header lacked
    const struct op *op;
    struct claims claims;
};

// Release it with plugin_unload, even after a failure. The library itself stays loaded, because its
// threads and exit handlers may.
struct plugin {
    char path[PATH_SIZE + 2];
    const char *description; // never NULL
    int kernel_count;
    struct plugin_kernel *kernels;
};

bool plugin_load(const struct environment *environment, struct plugin *plugin, struct error *error);
void plugin_unload(struct plugin *plugin);

// Whether the kernel is for the problem's op. If --impl is a kernel's whole name, only that one is.
bool plugin_offers(const struct plugin *plugin, const struct plugin_kernel *kernel,
                   const struct problem *problem);
