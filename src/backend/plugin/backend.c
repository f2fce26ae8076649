// The back end for a user's own kernels.
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "backend/plugin/declared.h"
#include "backend/plugin/plan.h"
#include "backend/plugin/prepare.h"
#include "base/clock.h"
#include "base/file.h"

enum { SCRATCH_ALIGNMENT = 64 };

static void close_device(struct device *device) {
    plugin_unload(&device->plugin);
    free(device);
}

static struct device *open_device(const struct environment *environment, struct device_info *info,
                                  struct error *error) {
    struct device *device = memory_new(1, sizeof *device);
    if (!plugin_load(environment, &device->plugin, error)) {
        close_device(device);
        return NULL;
    }
    *info = (struct device_info){
        .library_name = "plug-in", .threading = "OpenMP", .threads = omp_get_max_threads()};
    char *path = realpath(device->plugin.path, NULL);
    text_copy(info->library_path, sizeof info->library_path, path ? path : device->plugin.path);
    free(path);
    text_copy(info->library_version, sizeof info->library_version, environment->plugin);
    text_copy(info->companions, sizeof info->companions, device->plugin.description);
    file_find_library("omp_get_max_threads", info->openmp_path, sizeof info->openmp_path);
    return device;
}

static void take_declines(struct device *device, struct declines *declines) {
    *declines = device->declines;
    device->declines.count = 0;
}

static void describe_kernel(const struct plan *plan, struct kernel *kernel) {
    *kernel = (struct kernel){0};
    if (!plan->kernel)
        return;
    text_copy(kernel->name, sizeof kernel->name, plan->kernel->given.name);
    kernel->scratch_bytes = plan->scratch_bytes;
    kernel->workspace_bytes = plan->prepared_bytes;
    kernel->alignment = plan->kernel->given.alignment;
    kernel->scratch_alignment = SCRATCH_ALIGNMENT;
    declared_describe(&plan->declared, plan->problem, plan->signature, kernel);
}

static bool describe_layout(struct plan *plan, int place, struct layout *layout,
                            UNUSED struct outcome *outcome) {
    *layout = plan->layouts[place];
    return true;
}

static bool bind(struct plan *plan, int place, void *memory, UNUSED struct outcome *outcome) {
    if (place == SCRATCH)
        plan->call.shown.scratch = memory;
    else if (place == WORKSPACE)
        plan->call.shown.prepared = memory;
    else
        call_bind(&plan->call, plan->signature, place, memory);
    return true;
}

static bool report_failure(const struct plan *plan, const char *callback, const char *reason,
                           struct outcome *outcome) {
    return outcome_end(outcome, STATUS_FAILED, "the %s of %s says: %s", callback,
                       plan->kernel->given.name, reason);
}

// `prepare` sees only the constants, so that no other work can leave the timing. What it does not
// write is NaN.
static bool prime(struct plan *plan, struct outcome *outcome) {
    const struct dnnprobe_kernel *kernel = &plan->kernel->given;
    const int count = plan->signature->count;
    struct dnnprobe_tensor *tensors = plan->call.tensors;
    plan->is_prepared = plan->is_used = true;
    if (!kernel->prepare)
        return true;
    void **data = memory_new((size_t)count, sizeof *data);
    for (int i = 0; i < count; i++) {
        data[i] = tensors[i].data;
        tensors[i].data = tensors[i].flags & DNNPROBE_CONSTANT ? data[i] : NULL;
    }
    if (plan->call.shown.prepared && !plan->device->gpu)
        memset(plan->call.shown.prepared, 0xFF, plan->prepared_bytes);
    const int64_t start = clock_now_ns();
    const char *reason = kernel->prepare(&plan->call.shown);
    plan->prepare_ms = clock_ms_since(start);
    for (int i = 0; i < count; i++)
        tensors[i].data = data[i];
    free((void *)data);
    return !reason || report_failure(plan, "prepare", reason, outcome);
}

bool plugin_has_prepare(const struct plan *plan) {
    return plan->kernel->given.prepare;
}

double plugin_prepare_ms(const struct plan *plan) {
    return plan->problem->has_constant_weights ? plan->prepare_ms : 0;
}

static bool execute(struct plan *plan, int64_t calls, struct outcome *outcome) {
    const struct dnnprobe_kernel kernel = plan->kernel->given;
    struct dnnprobe_call *shown = &plan->call.shown;
    const bool prepares_each_time = kernel.prepare && !plan->problem->has_constant_weights;
    if (!plan->is_prepared && !prime(plan, outcome))
        return false;
    for (int64_t i = 0; i < calls; i++) {
        const char *reason = prepares_each_time ? kernel.prepare(shown) : NULL;
        if (reason)
            return report_failure(plan, "prepare", reason, outcome);
        reason = kernel.run(shown);
        if (reason)
            return report_failure(plan, "run", reason, outcome);
    }
    return true;
}

const struct backend plugin_backend = {
    .open = open_device,
    .close = close_device,
    .plan = plugin_plan,
    .take_declines = take_declines,
    .next_kernel = plugin_next_kernel,
    .describe_kernel = describe_kernel,
    .describe_layout = describe_layout,
    .build = plugin_build,
    .share = plugin_share,
    .bind = bind,
    .prime = prime,
    .execute = execute,
    .release = plugin_release,
};
