// The back end for --graph: the library partitions a graph, and its partitions run in order.
#include "backend/onednn/graph/graph_plan.h"

#include <stdlib.h>
#include <string.h>

#include "backend/onednn/dispatch.h"
#include "base/memory.h"
#include "base/memory_limits.h"

static struct graph_plan *own(const struct plan *plan) {
    return (struct graph_plan *)plan;
}

static void release(struct plan *opaque) {
    struct graph_plan *plan = own(opaque);
    for (int i = 0; plan->slots && i < plan->graph->tensor_count; i++) {
        if (plan->slots[i].tensor)
            plan->api.tensor_destroy(plan->slots[i].tensor);
    }
    for (int i = 0; i < plan->count; i++) {
        if (plan->partitions[i].compiled)
            plan->api.compiled_partition_destroy(plan->partitions[i].compiled);
        plan->api.partition_destroy(plan->partitions[i].handle);
    }
    device_memory_free(&plan->memories);
    free(plan->slots);
    free(plan->partitions);
    free(plan);
}

static struct plan *create(struct device *device, const struct problem *problem,
                           const struct signature *signature, struct outcome *outcome) {
    struct graph_plan *plan = memory_new(1, sizeof *plan);
    *plan = (struct graph_plan){device, signature, .graph = signature->graph, .memories = {device}};
    // The supervisor skips a graph that cannot be checked, so a worker meets one only in a new
    // file.
    const bool ok = (plan->graph || outcome_end(outcome, STATUS_INVALID_ARGUMENTS,
                                                "%s has changed during the run", problem->file)) &&
                    (graph_api_load(device, &plan->api) ||
                     device_lacks(device, "Graph API in this build", outcome)) &&
                    graph_partitions_make(plan, problem, outcome);
    if (!ok) {
        release((struct plan *)plan);
        return NULL;
    }
    // Without the cache, creation times are real and memory stays flat over a long run.
    plan->api.set_compiled_partition_cache_capacity(0);
    plan->slots = memory_new((size_t)plan->graph->tensor_count, sizeof *plan->slots);
    return (struct plan *)plan;
}

// Each of some hundred patterns logs every op that it does not match, which explains nothing.
static void take_declines(struct device *device, struct declines *declines) {
    dispatch_take_declines(device, declines);
    *declines = (struct declines){0};
}

static bool next_kernel(UNUSED struct plan *plan) {
    return false;
}

static void describe_kernel(const struct plan *plan, struct kernel *kernel) {
    *kernel = (struct kernel){0};
    text_format(kernel->name, sizeof kernel->name, "graph:%d_partition%s", own(plan)->count,
                own(plan)->count == 1 ? "" : "s");
}

static void describe_partitions(const struct plan *plan, struct partitioning *partitioning) {
    graph_partitions_describe(own(plan), partitioning);
}

static bool describe_layout(struct plan *plan, int place, struct layout *layout,
                            UNUSED struct outcome *outcome) {
    const struct argument *argument = &own(plan)->signature->at[place];
    *layout = layout_dense(argument->dtype, &argument->shape);
    if (argument->strides.rank) {
        memcpy(layout->strides, argument->strides.dims, sizeof layout->strides);
        layout->bytes = layout_span(layout);
    }
    return true;
}

// Between two partitions the library chooses the layout, as a framework would let it.
static bool compile(struct graph_plan *plan, struct partition *partition, struct outcome *outcome) {
    const struct graph_api *api = &plan->api;
    const dnnl_graph_logical_tensor_t *ports[2][MOST_PORTS];
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < partition->port_counts[side]; i++) {
            const struct graph_tensor *tensor = &plan->graph->tensors[partition->ports[side][i]];
            struct slot *slot = &plan->slots[partition->ports[side][i]];
            if (side || tensor->producer < 0)
                slot->logical = graph_api_tensor(api, tensor, side && !tensor->is_output);
            ports[side][i] = &slot->logical;
        }
    }
    if (partition->compiled)
        api->compiled_partition_destroy(partition->compiled);
    partition->compiled = NULL;
    dnnl_status_t status = api->compiled_partition_create(&partition->compiled, partition->handle);
    if (status == dnnl_success)
        status = api->partition_compile(partition->handle, partition->compiled,
                                        partition->port_counts[0], ports[0],
                                        partition->port_counts[1], ports[1], plan->device->engine);
    for (size_t i = 0; status == dnnl_success && i < partition->port_counts[1]; i++) {
        struct slot *slot = &plan->slots[partition->ports[1][i]];
        if (slot->logical.layout_type == dnnl_graph_layout_type_any)
            status = api->compiled_partition_query_logical_tensor(partition->compiled,
                                                                  slot->logical.id, &slot->logical);
    }
    if (status != dnnl_success && !graph_limits_fit(plan, partition, status, outcome))
        return false;
    char action[96];
    text_format(action, sizeof action, "compile partition %d",
                (int)(partition - plan->partitions) + 1);
    return device_succeeded(plan->device, status, action, outcome);
}

static bool build(struct plan *opaque, struct outcome *outcome) {
    struct graph_plan *plan = own(opaque);
    for (int i = 0; i < plan->count; i++) {
        if (!plan->partitions[i].is_supported)
            return graph_limits_explain(plan, &plan->partitions[i], outcome);
    }
    for (int i = 0; i < plan->count; i++) {
        if (!compile(plan, &plan->partitions[i], outcome))
            return false;
    }
    return true;
}

static bool transfer(struct plan *plan, enum transfer way, struct outcome *outcome) {
    return device_memory_transfer(&own(plan)->memories, way, outcome);
}

static bool has_room(const struct device *device, size_t bytes) {
    enum { ALWAYS_FITS = 16 << 20 };
    return device->kind != dnnl_cpu || bytes < ALWAYS_FITS || (double)bytes <= memory_available();
}

static bool wrap(struct graph_plan *plan, struct slot *slot, struct outcome *outcome) {
    size_t bytes = 0;
    if (!slot->memory) {
        plan->api.logical_tensor_get_mem_size(&slot->logical, &bytes);
        // The system may grant more than it has, and then kill the process that fills it.
        if (!has_room(plan->device, bytes) ||
            device_memory_add_bytes(&plan->memories, bytes + 1, NULL, &slot->memory) !=
                dnnl_success)
            return outcome_skip(outcome, SKIP_MEMORY,
                                "there is no memory for a tensor between two partitions");
    }
    return slot->tensor ||
           device_succeeded(plan->device,
                            plan->api.tensor_create(&slot->tensor, &slot->logical,
                                                    plan->device->engine, slot->memory),
                            "wrap a buffer", outcome);
}

static bool prime(struct plan *opaque, struct outcome *outcome) {
    struct graph_plan *plan = own(opaque);
    // Setting the capacity empties the cache of constants, which are new data now.
    if (plan->api.set_constant_cache_capacity)
        plan->api.set_constant_cache_capacity(plan->device->kind, (size_t)1 << 20);
    for (struct partition *partition = plan->partitions; partition < plan->partitions + plan->count;
         partition++) {
        for (int side = 0; side < 2; side++) {
            for (size_t i = 0; i < partition->port_counts[side]; i++) {
                struct slot *slot = &plan->slots[partition->ports[side][i]];
                if (!wrap(plan, slot, outcome))
                    return false;
                partition->bound[side][i] = slot->tensor;
            }
        }
    }
    return true;
}

static bool bind(struct plan *opaque, int place, void *memory, struct outcome *outcome) {
    struct graph_plan *plan = own(opaque);
    struct slot *slot = &plan->slots[plan->signature->at[place].index];
    struct layout layout;
    describe_layout(opaque, place, &layout, outcome);
    if (!device_succeeded(
            plan->device,
            device_memory_add_bytes(&plan->memories, layout.bytes, memory, &slot->memory),
            "wrap a buffer", outcome))
        return false;
    if (!slot->tensor)
        return true;
    plan->api.tensor_destroy(slot->tensor);
    slot->tensor = NULL;
    return prime(opaque, outcome);
}

static bool execute(struct plan *opaque, int64_t calls, struct outcome *outcome) {
    const struct graph_plan *plan = own(opaque);
    const struct device *device = plan->device;
    dnnl_status_t status = dnnl_success;
    for (int64_t call = 0; call < calls; call++) {
        for (struct partition *at = plan->partitions;
             status == dnnl_success && at < plan->partitions + plan->count; at++)
            status = plan->api.compiled_partition_execute(at->compiled, device->stream,
                                                          at->port_counts[0], at->bound[0],
                                                          at->port_counts[1], at->bound[1]);
    }
    if (device_succeeded(device,
                         status == dnnl_success ? device->api.stream_wait(device->stream) : status,
                         "execute a partition", outcome))
        return true;
    outcome->status = STATUS_FAILED;
    return false;
}

// A graph has no opaque or held arguments and no weights of its own, so what serves those is unset.
const struct backend onednn_graph_backend = {
    .plan = create,
    .take_declines = take_declines,
    .next_kernel = next_kernel,
    .describe_kernel = describe_kernel,
    .describe_partitions = describe_partitions,
    .describe_layout = describe_layout,
    .build = build,
    .bind = bind,
    .transfer = transfer,
    .flush = device_memory_flush_caches,
    .prime = prime,
    .execute = execute,
    .release = release,
};
