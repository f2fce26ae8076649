// A case on a plug-in: which of its kernels takes it, and what that kernel is shown.
#pragma once

#include "backend/backend.h"
#include "backend/plugin/call.h"
#include "backend/plugin/load.h"

struct device {
    struct plugin plugin;
    struct declines declines; // of the latest plan

    // For kernels on a GPU; otherwise NULL.
    const struct module *cuda;
    struct device *gpu; // of the module's back end
    void *stream;
};

struct plan {
    struct device *device;
    const struct problem *problem;
    const struct signature *signature;
    struct description description;
    const struct plugin_kernel *kernel; // NULL after the last
    int distance;                       // of its claims from the case; 0 if they cover it
    struct layout *layouts;             // one for each argument
    struct call call;
    struct declaration declared;          // as `setup` has left it
    size_t scratch_bytes, prepared_bytes; // as `setup` has asked for them
    double prepare_ms;                    // of the latest `prepare` outside a call
    bool owns_state;                      // the kernel's `release` is due
    bool is_prepared;                     // for the constants that are bound
    bool is_used;                         // a callback has run since `setup`

    // For a kernel on a GPU.
    struct device_memory *memories; // for the workspace, the scratch memory and each argument
    int placements;                 // how often they have been allocated
    bool has_run;
};

// These are those of struct backend.
struct plan *plugin_plan(struct device *device, const struct problem *problem,
                         const struct signature *signature, struct outcome *outcome);
bool plugin_next_kernel(struct plan *plan);
bool plugin_build(struct plan *plan, struct outcome *outcome);
struct plan *plugin_share(const struct plan *plan, const struct problem *problem,
                          const struct signature *signature, struct outcome *outcome);
void plugin_release(struct plan *plan);
