// Each function adds the device's part to that of plugin_backend, which calls the kernel.
#include "backend/plugin/gpu.h"

#include <stdlib.h>

#include "backend/module.h"
#include "backend/plugin/plan.h"
#include "base/clock.h"

extern const struct backend plugin_backend;

enum { POISON_BYTE = 0xFF };

static void close_device(struct device *device) {
    device->cuda->backend->close(device->gpu);
    plugin_backend.close(device);
}

// The GPU is opened first, so that it is the current one when the plug-in starts.
static struct device *open_device(const struct environment *environment, struct device_info *info,
                                  struct error *error) {
    if (environment->gpu_model) {
        error_set(error, "--gpu-model lists cuDNN's kernels, and cannot take a plug-in's");
        return NULL;
    }
    struct device_info gpu_info = {0};
    const struct module *cuda = module_load_cuda(error);
    struct device *gpu = cuda ? cuda->backend->open(environment, &gpu_info, error) : NULL;
    struct device *device = gpu ? plugin_backend.open(environment, info, error) : NULL;
    if (!device) {
        if (gpu)
            cuda->backend->close(gpu);
        return NULL;
    }
    device->cuda = cuda;
    device->gpu = gpu;
    device->stream = cuda->services->stream(gpu);
    info->is_remote = true;
    info->gpu_count = gpu_info.gpu_count;
    info->gpu_properties = gpu_info.gpu_properties;
    text_copy(info->gpu, sizeof info->gpu, gpu_info.gpu);
    text_copy(info->isa, sizeof info->isa, gpu_info.isa);
    return device;
}

static const struct gpu_services *services_of(const struct plan *plan) {
    return plan->device->cuda->services;
}

// The places run from WORKSPACE to the last argument's.
static struct device_memory *memory_at(const struct plan *plan, int place) {
    return &plan->memories[place - WORKSPACE];
}

// Tensors that share a buffer share its copy too, which the first of them owns.
static struct device_memory *owner_at(const struct plan *plan, int place) {
    struct device_memory *owner = plan->memories;
    while (owner->ours != memory_at(plan, place)->ours)
        owner++;
    return owner;
}

static bool bind(struct plan *plan, int place, void *ours, UNUSED struct outcome *outcome) {
    if (!plan->memories)
        plan->memories =
            memory_new((size_t)(plan->signature->count - WORKSPACE), sizeof *plan->memories);
    *memory_at(plan, place) =
        (struct device_memory){ours, .bytes = place == SCRATCH     ? plan->scratch_bytes
                                              : place == WORKSPACE ? plan->prepared_bytes
                                                                   : plan->layouts[place].bytes};
    return true;
}

// Gives every tensor new memory. The old is poisoned, for a kernel that has kept a pointer to it.
static bool place_tensors(struct plan *plan, struct outcome *outcome) {
    const struct gpu_services *services = services_of(plan);
    const struct device *gpu = plan->device->gpu;
    for (int place = WORKSPACE; place < plan->signature->count; place++) {
        struct device_memory *memory = memory_at(plan, place);
        struct device_memory old = *memory;
        if (!memory->ours)
            continue;
        if (owner_at(plan, place) == memory && !services->allocate(gpu, memory, outcome))
            return false;
        const bool ok =
            services->fill(gpu, &old, POISON_BYTE, outcome) && services->finish(gpu, outcome);
        services->release(gpu, &old);
        if (!ok || !plugin_backend.bind(plan, place, owner_at(plan, place)->data, outcome))
            return false;
    }
    plan->placements++;
    return true;
}

// The tensors move once, after the first call. Later moves would hide a cache from the checks that
// follow the timing.
static bool transfer(struct plan *plan, enum transfer way, struct outcome *outcome) {
    const struct device *gpu = plan->device->gpu;
    const bool moves = way == TRANSFER_SEND && plan->placements < (plan->has_run ? 2 : 1);
    bool ok = !moves || place_tensors(plan, outcome);
    for (int place = WORKSPACE; ok && place < plan->signature->count; place++)
        ok = services_of(plan)->copy(gpu, memory_at(plan, place), way, outcome);
    return ok && services_of(plan)->finish(gpu, outcome);
}

static bool flush(struct device *device, struct outcome *outcome) {
    return device->cuda->backend->flush(device->gpu, outcome);
}

// What `prepare` writes is fetched, since each later transfer sends it again.
static bool prime(struct plan *plan, struct outcome *outcome) {
    const struct gpu_services *services = services_of(plan);
    const struct device *gpu = plan->device->gpu;
    const struct device_memory *prepared = memory_at(plan, WORKSPACE);
    if (!services->fill(gpu, prepared, POISON_BYTE, outcome) || !services->finish(gpu, outcome) ||
        !plugin_backend.prime(plan, outcome))
        return false;
    const int64_t start = clock_now_ns();
    if (!services->finish(gpu, outcome))
        return false;
    plan->prepare_ms += plan->kernel->given.prepare ? clock_ms_since(start) : 0;
    return services->copy(gpu, prepared, TRANSFER_FETCH, outcome) && services->finish(gpu, outcome);
}

static bool execute(struct plan *plan, int64_t calls, struct outcome *outcome) {
    plan->has_run = (plan->is_prepared || prime(plan, outcome)) &&
                    plugin_backend.execute(plan, calls, outcome) &&
                    services_of(plan)->finish(plan->device->gpu, outcome);
    return plan->has_run;
}

static struct gpu_work work_of(struct plan *plan) {
    const struct dnnprobe_kernel *kernel = &plan->kernel->given;
    const bool prepares_each_time = kernel->prepare && !plan->problem->has_constant_weights;
    return (struct gpu_work){plugin_backend.execute, plan, kernel->name, 1 + prepares_each_time};
}

static bool time_calls(struct plan *plan, int64_t calls, double *elapsed_ms,
                       struct outcome *outcome) {
    const struct gpu_work work = work_of(plan);
    return ((plan->has_run && plan->is_prepared) || execute(plan, 1, outcome)) &&
           services_of(plan)->time(plan->device->gpu, &work, calls, elapsed_ms, outcome);
}

bool plugin_gpu_leaves_stream(struct plan *plan, double call_ms, bool *leaves,
                              struct outcome *outcome) {
    const struct gpu_work work = work_of(plan);
    const struct device_memory *output = owner_at(plan, signature_first_output(plan->signature));
    *leaves = false;
    return !output->bytes || services_of(plan)->overtakes_stream(plan->device->gpu, &work, call_ms,
                                                                 output, leaves, outcome);
}

static void release(struct plan *plan) {
    const struct device *device = plan->device;
    struct device_memory *memories = plan->memories;
    const int count = memories ? plan->signature->count - WORKSPACE : 0;
    plugin_backend.release(plan);
    for (int i = 0; i < count; i++)
        device->cuda->services->release(device->gpu, &memories[i]);
    free(memories);
}

const struct backend *plugin_gpu_backend(void) {
    static struct backend backend;
    backend = plugin_backend;
    backend.open = open_device;
    backend.close = close_device;
    backend.bind = bind;
    backend.transfer = transfer;
    backend.flush = flush;
    backend.prime = prime;
    backend.execute = execute;
    backend.time = time_calls;
    backend.release = release;
    return &backend;
}
