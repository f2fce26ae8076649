// The back end for --graph and --sdpa: the library partitions a graph, and its partitions run in
// order.
#include "backend/onednn/graph/graph_plan.h"

#include <stdlib.h>
#include <string.h>

#include "backend/onednn/attention/limits.h"
#include "backend/onednn/dispatch.h"
#include "base/memory.h"
#include "base/memory_limits.h"
#include "base/number.h"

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
    lowering_free(&plan->lowering);
    free(plan->slots);
    free(plan->partitions);
    free(plan);
}

static bool give_memory(struct graph_plan *plan, int tensor, void *ours, size_t bytes,
                        struct outcome *outcome) {
    struct slot *slot = &plan->slots[tensor];
    slot->memory = ours;
    return plan->graph->tensors[tensor].is_host_scalar ||
           device_succeeded(plan->device,
                            device_memory_add_bytes(&plan->memories, bytes, ours, &slot->memory),
                            "wrap a buffer", outcome);
}

static bool bind_literals(struct graph_plan *plan, struct outcome *outcome) {
    for (int i = 0; i < plan->lowering.literal_count; i++) {
        struct literal literal = plan->lowering.literals[i];
        const struct graph_tensor *tensor = &plan->graph->tensors[literal.tensor];
        struct slot *slot = &plan->slots[literal.tensor];
        dtype_store(tensor->dtype, slot->literal, 0, 1, &literal.value);
        if (!give_memory(plan, literal.tensor, slot->literal, sizeof slot->literal, outcome))
            return false;
    }
    return true;
}

static bool make(struct graph_plan *plan, struct outcome *outcome) {
    if (!lowering_make(&plan->lowering, plan->problem, plan->signature, outcome))
        return false;
    plan->graph = plan->lowering.graph;
    if (!graph_api_load(plan->device, &plan->api, outcome))
        return false;
    plan->slots = memory_new((size_t)plan->graph->tensor_count, sizeof *plan->slots);
    // Without the cache, creation times are real and memory stays flat over a long run.
    plan->api.set_compiled_partition_cache_capacity(0);
    return graph_partitions_make(plan, outcome) && bind_literals(plan, outcome);
}

// Each of some hundred patterns logs every op that it does not match, which explains nothing.
static void take_declines(struct device *device, struct declines *declines) {
    dispatch_take_declines(device, declines);
    *declines = (struct declines){0};
}

static void add_declines(const struct plan *plan, struct declines *declines) {
    graph_kernels_explain(own(plan), declines);
}

static bool next_kernel(struct plan *plan) {
    return graph_kernels_next(own(plan));
}

static void describe_kernel(const struct plan *plan, struct kernel *kernel) {
    graph_kernels_describe(own(plan), kernel);
}

static void describe_partitions(const struct plan *plan, struct partitioning *partitioning) {
    graph_partitions_describe(own(plan), partitioning);
}

static bool describe_layout(struct plan *plan, int place, struct layout *layout,
                            UNUSED struct outcome *outcome) {
    *layout = lowering_layout(&own(plan)->signature->at[place]);
    return true;
}

static bool fits_limits(const struct graph_plan *plan, const struct partition *partition,
                        dnnl_status_t status, struct outcome *outcome) {
    return (problem_is_graph(plan->problem) || attention_limits_fit(plan, partition, outcome)) &&
           graph_limits_fit(plan, partition, status, outcome);
}

// Between two partitions the library chooses the layout, as a framework would let it. It leaves
// that open for a SoftMax that also writes statistics, so several outputs stay row-major.
static bool compile(struct graph_plan *plan, struct partition *partition, struct outcome *outcome) {
    const struct graph_api *api = &plan->api;
    const dnnl_graph_logical_tensor_t *ports[2][MOST_PORTS];
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < partition->port_counts[side]; i++) {
            const struct graph_tensor *tensor = &plan->graph->tensors[partition->ports[side][i]];
            struct slot *slot = &plan->slots[partition->ports[side][i]];
            if (side || tensor->producer < 0)
                slot->logical = graph_api_tensor(
                    api, tensor, side && !tensor->is_output && partition->port_counts[1] == 1);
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
    if (status != dnnl_success && !fits_limits(plan, partition, status, outcome))
        return false;
    char action[96];
    text_format(action, sizeof action, "compile partition %d",
                (int)(partition - plan->partitions) + 1);
    return device_succeeded(plan->device, status, action, outcome);
}

// The library keeps what it derives from constants, and setting the capacity empties that cache.
// While it is on, the library takes host scalars for constants too, and then aborts.
static void forget_constants(const struct graph_plan *plan) {
    bool has_constants = false;
    bool has_scalars = false;
    for (int i = 0; i < plan->graph->tensor_count; i++) {
        has_constants = has_constants || plan->graph->tensors[i].is_constant;
        has_scalars = has_scalars || plan->graph->tensors[i].is_host_scalar;
    }
    if (plan->api.set_constant_cache_capacity)
        plan->api.set_constant_cache_capacity(plan->device->kind,
                                              (size_t)(has_constants && !has_scalars) << 20);
}

bool graph_plan_compile(struct graph_plan *plan, struct outcome *outcome) {
    for (int i = 0; i < plan->count; i++) {
        if (!plan->partitions[i].is_supported)
            return (problem_is_graph(plan->problem) ||
                    attention_limits_fit(plan, &plan->partitions[i], outcome)) &&
                   graph_limits_explain(plan, &plan->partitions[i], outcome);
    }
    bool ok = true;
    forget_constants(plan);
    if (plan->forces_general_kernel)
        setenv(FORCING_VARIABLE, "1", 1);
    for (int i = 0; ok && i < plan->count; i++)
        ok = compile(plan, &plan->partitions[i], outcome);
    if (plan->forces_general_kernel)
        unsetenv(FORCING_VARIABLE);
    return ok;
}

static bool reads_lone_scalar(const struct graph_plan *plan, const struct partition *partition) {
    bool has_scalar = false;
    for (size_t i = 0; i < partition->port_counts[0]; i++)
        has_scalar = has_scalar || plan->graph->tensors[partition->ports[0][i]].is_host_scalar;
    return has_scalar && graph_is_of(&plan->graph->nodes[partition->ops[0]], "binary");
}

// Some refusals are C++ exceptions, which the C API lets end the process. Where a limit explains
// one, the case is skipped before that. Any other is left to crash.
static bool avoid_abort(const struct graph_plan *plan, struct outcome *outcome) {
    const struct partition *partition = plan->partitions;
    while (partition->kernel[0] && partition < plan->partitions + plan->count - 1)
        partition++;
    if (reads_lone_scalar(plan, partition))
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                            "a binary op takes a host scalar only within a fusion");
    return fits_limits(plan, partition, dnnl_unimplemented, outcome);
}

// Attention that a limit rules out has no kernel, and its partitions say nothing.
static bool meets_limit(struct graph_plan *plan, struct outcome *outcome) {
    struct outcome refusal = *outcome;
    if (plan->compilation == COMPILATION_ABORTED)
        avoid_abort(plan, &refusal);
    else if (plan->compilation == COMPILATION_FAILED)
        graph_plan_compile(plan, &refusal);
    else
        return false;
    if (refusal.status == STATUS_SKIPPED)
        *outcome = refusal;
    return refusal.status == STATUS_SKIPPED;
}

static struct plan *create(struct device *device, const struct problem *problem,
                           const struct signature *signature, struct outcome *outcome) {
    struct graph_plan *plan = memory_new(1, sizeof *plan);
    *plan = (struct graph_plan){device, problem, signature, .memories = {device}};
    if (make(plan, outcome)) {
        graph_kernels_learn(plan);
        if (problem_is_graph(problem) || !meets_limit(plan, outcome))
            return (struct plan *)plan;
    } else if (!problem_is_graph(problem)) {
        attention_limits_explain_op(plan, outcome);
    }
    release((struct plan *)plan);
    return NULL;
}

static bool build(struct plan *opaque, struct outcome *outcome) {
    struct graph_plan *plan = own(opaque);
    if (plan->compilation == COMPILATION_ABORTED && !avoid_abort(plan, outcome))
        return false;
    return graph_plan_compile(plan, outcome);
}

static bool transfer(struct plan *plan, enum transfer way, struct outcome *outcome) {
    return device_memory_transfer(&own(plan)->memories, way, outcome);
}

static bool has_room(const struct device *device, size_t bytes) {
    enum { ALWAYS_FITS = 16 << 20 };
    return device->kind != dnnl_cpu || bytes < ALWAYS_FITS || (double)bytes <= memory_available();
}

// A host scalar's tensor takes a copy of the value.
static bool wrap(struct graph_plan *plan, int tensor, struct outcome *outcome) {
    struct slot *slot = &plan->slots[tensor];
    size_t bytes = 0;
    if (!slot->memory) {
        plan->api.logical_tensor_get_mem_size(&slot->logical, &bytes);
        // The system may grant more than it has, and then kill the process that fills it.
        if (!has_room(plan->device, bytes) ||
            device_memory_add_bytes(&plan->memories, bytes + 1, NULL, &slot->memory) !=
                dnnl_success)
            return outcome_skip(outcome, SKIP_MEMORY,
                                "there is no memory for a tensor between two partitions, of %s",
                                number_size_text((double)bytes).text);
    }
    if (slot->tensor)
        plan->api.tensor_destroy(slot->tensor);
    slot->tensor = NULL;
    const dnnl_status_t status =
        plan->graph->tensors[tensor].is_host_scalar
            ? plan->api.tensor_create_scalar(&slot->tensor, &slot->logical, slot->memory)
            : plan->api.tensor_create(&slot->tensor, &slot->logical, plan->device->engine,
                                      slot->memory);
    for (struct partition *at = plan->partitions; at < plan->partitions + plan->count; at++) {
        for (int side = 0; side < 2; side++) {
            for (size_t i = 0; i < at->port_counts[side]; i++)
                at->bound[side][i] = plan->slots[at->ports[side][i]].tensor;
        }
    }
    return device_succeeded(plan->device, status, "wrap a buffer", outcome);
}

static bool prime(struct plan *opaque, struct outcome *outcome) {
    struct graph_plan *plan = own(opaque);
    forget_constants(plan);
    for (struct partition *at = plan->partitions; at < plan->partitions + plan->count; at++) {
        for (int side = 0; side < 2; side++) {
            for (size_t i = 0; i < at->port_counts[side]; i++) {
                const int tensor = at->ports[side][i];
                if ((!plan->slots[tensor].tensor || plan->graph->tensors[tensor].is_host_scalar) &&
                    !wrap(plan, tensor, outcome))
                    return false;
            }
        }
    }
    return true;
}

static bool bind(struct plan *opaque, int place, void *memory, struct outcome *outcome) {
    struct graph_plan *plan = own(opaque);
    const int tensor = plan->lowering.tensors[place];
    if (tensor < 0)
        return true;
    if (!give_memory(plan, tensor, memory, lowering_layout(&plan->signature->at[place]).bytes,
                     outcome))
        return false;
    forget_constants(plan);
    return !plan->slots[tensor].tensor || wrap(plan, tensor, outcome);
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
    .add_declines = add_declines,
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
