// The back end for --graph: the library partitions a graph, and its partitions run in order.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/onednn/dispatch.h"
#include "backend/onednn/graph_api.h"
#include "backend/onednn/mirrors.h"
#include "base/memory.h"
#include "graph/build.h"

enum { MOST_PORTS = MOST_NODES };

struct partition {
    dnnl_graph_partition_t handle;
    dnnl_graph_compiled_partition_t compiled;
    bool is_supported;
    size_t op_count, ops[MOST_NODES]; // places among the nodes, ascending
    size_t port_counts[2];            // inputs, then outputs
    int ports[2][MOST_PORTS];         // places among the tensors
    const_dnnl_graph_tensor_t bound[2][MOST_PORTS];
};

// The other back end has its own `struct plan`, so this one is only passed around as that.
struct graph_plan {
    struct device *device;
    const struct signature *signature;
    struct graph_api api;
    const struct graph *graph;
    int count;
    struct partition *partitions;
    struct slot {
        dnnl_graph_logical_tensor_t logical; // as it was compiled
        dnnl_graph_tensor_t tensor;
        void *memory; // NULL until it is bound, or needed between two partitions
    } * slots;
    struct mirrors mirrors;
};

static struct graph_plan *own(const struct plan *plan) {
    return (struct graph_plan *)plan;
}

static int ascending(const void *a, const void *b) {
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

static bool read_ports(const struct graph_plan *plan, struct partition *partition, int side) {
    const struct graph_api *api = &plan->api;
    size_t *count = &partition->port_counts[side];
    (side ? api->partition_get_output_ports_num
          : api->partition_get_input_ports_num)(partition->handle, count);
    if (*count > MOST_PORTS)
        return false;
    dnnl_graph_logical_tensor_t *ports = memory_new(*count + 1, sizeof *ports);
    bool ok = (side ? api->partition_get_output_ports : api->partition_get_input_ports)(
                  partition->handle, *count, ports) == dnnl_success;
    for (size_t i = 0; ok && i < *count; i++) {
        partition->ports[side][i] = graph_find_tensor(plan->graph, (int64_t)ports[i].id);
        ok = partition->ports[side][i] >= 0;
    }
    free(ports);
    return ok;
}

// End ops only mark outputs, so they are left out, and so is a partition of nothing else.
static bool keep_partition(struct graph_plan *plan, dnnl_graph_partition_t handle) {
    struct partition *partition = &plan->partitions[plan->count++];
    size_t ids[2 * MOST_NODES];
    size_t count = 0;
    uint8_t is_supported = 0;
    partition->handle = handle;
    plan->api.partition_get_op_num(handle, &count);
    plan->api.partition_is_supported(handle, &is_supported);
    if (count > (size_t)COUNT_OF(ids) ||
        plan->api.partition_get_ops(handle, count, ids) != dnnl_success)
        return false;
    qsort(ids, count, sizeof *ids, ascending);
    for (size_t i = 0; i < count && ids[i] < (size_t)plan->graph->node_count; i++)
        partition->ops[partition->op_count++] = ids[i];
    partition->is_supported = is_supported;
    if (partition->op_count)
        return !is_supported || (read_ports(plan, partition, 0) && read_ports(plan, partition, 1));
    plan->api.partition_destroy(handle);
    plan->count--;
    return true;
}

static bool read_partitions(struct graph_plan *plan, dnnl_graph_graph_t graph,
                            struct outcome *outcome) {
    size_t count = 0;
    size_t ops = 0;
    plan->api.graph_get_partition_num(graph, &count);
    dnnl_graph_partition_t *handles = memory_new(count + 1, sizeof(void *));
    plan->partitions = memory_new(count + 1, sizeof *plan->partitions);
    const bool is_read =
        device_succeeded(plan->device, plan->api.graph_get_partitions(graph, count, handles),
                         "list the partitions", outcome);
    bool ok = true;
    for (size_t i = 0; is_read && i < count; i++)
        ok = keep_partition(plan, handles[i]) && ok;
    for (int i = 0; i < plan->count; i++)
        ops += plan->partitions[i].op_count;
    free(handles);
    return is_read && ((ok && ops == (size_t)plan->graph->node_count) ||
                       outcome_end(outcome, STATUS_FAILED,
                                   "the partitions do not hold the graph's ops and tensors"));
}

static bool make_partitions(struct graph_plan *plan, const struct problem *problem,
                            struct outcome *outcome) {
    // Our enum has oneDNN's order.
    const dnnl_fpmath_mode_t mode = (dnnl_fpmath_mode_t)build_fpmath(problem, plan->graph);
    const struct graph_api *api = &plan->api;
    const struct device *device = plan->device;
    dnnl_graph_graph_t graph = NULL;
    const bool ok =
        device_succeeded(device, api->graph_create_with_fpmath_mode(&graph, device->kind, mode),
                         "create a graph", outcome) &&
        graph_api_add_ops(device, api, plan->graph, graph, outcome) &&
        device_succeeded(device, api->graph_finalize(graph), "finalize the graph", outcome) &&
        device_succeeded(device,
                         api->graph_filter(graph, problem->fuses
                                                      ? dnnl_graph_partition_policy_fusion
                                                      : dnnl_graph_partition_policy_debug),
                         "partition the graph", outcome) &&
        read_partitions(plan, graph, outcome);
    if (graph)
        api->graph_destroy(graph);
    return ok;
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
    mirrors_free(&plan->mirrors);
    free(plan->slots);
    free(plan->partitions);
    free(plan);
}

static struct plan *create(struct device *device, const struct problem *problem,
                           const struct signature *signature, struct outcome *outcome) {
    struct graph_plan *plan = memory_new(1, sizeof *plan);
    *plan = (struct graph_plan){device, signature, .graph = signature->graph, .mirrors = {device}};
    // The supervisor skips a graph that cannot be checked, so a worker meets one only in a new
    // file.
    const bool ok =
        (plan->graph || outcome_end(outcome, STATUS_INVALID_ARGUMENTS,
                                    "%s has changed during the run", problem->graph_file)) &&
        (graph_api_load(device, &plan->api) ||
         device_lacks(device, "Graph API in this build", outcome)) &&
        make_partitions(plan, problem, outcome);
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

static void describe_partitions(const struct plan *opaque, struct partitioning *partitioning) {
    const struct graph_plan *plan = own(opaque);
    *partitioning = (struct partitioning){plan->count};
    for (const struct partition *partition = plan->partitions;
         partition < plan->partitions + plan->count; partition++) {
        text_append(partitioning->text, sizeof partitioning->text, "%s%c",
                    partition > plan->partitions ? " " : "", partition->is_supported ? '+' : '-');
        for (size_t i = 0; i < partition->op_count; i++)
            text_append(partitioning->text, sizeof partitioning->text, "%s%s", i ? "," : "",
                        plan->graph->nodes[partition->ops[i]].op->kind);
    }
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

// The type of one of the partition's tensors that this machine has no kernels for, or NULL.
static const char *find_missing_type(const struct graph_plan *plan,
                                     const struct partition *partition) {
    const struct isa_features *isa = &plan->device->features;
    for (size_t i = 0; i < 2 * partition->op_count; i++) {
        const struct graph_node *node = &plan->graph->nodes[partition->ops[i / 2]];
        const enum dtype dtype = plan->graph->tensors[i % 2 ? node->output : node->inputs[0]].dtype;
        if ((dtype == DTYPE_BF16 && !isa->bf16) || (dtype == DTYPE_F16 && !isa->f16) ||
            ((dtype == DTYPE_F8_E5M2 || dtype == DTYPE_F8_E4M3) && !isa->f8))
            return dtype_name(dtype);
    }
    return NULL;
}

static bool skip_partition(const struct graph_plan *plan, const struct partition *partition,
                           struct outcome *outcome) {
    const struct graph_node *node = &plan->graph->nodes[partition->ops[0]];
    const char *type = find_missing_type(plan, partition);
    const bool counts_padding = strcmp(node->op->kind, "AvgPool") == 0 &&
                                graph_number(node, "exclude_pad", 0) == 0 &&
                                strcmp(graph_text(node, "rounding_type", ""), "ceil") == 0;
    if (type)
        return outcome_skip(outcome, SKIP_DATA_TYPE,
                            "op %" PRId64 " (%s) is unsupported: oneDNN has no %s kernels for %s",
                            node->id, node->op->kind, type, plan->device->isa_name);
    return outcome_skip(outcome, SKIP_UNSUPPORTED, "op %" PRId64 " (%s) is unsupported%s", node->id,
                        node->op->kind,
                        counts_padding ? ": with ceil rounding, an average must exclude the padding"
                        : node->op->class == CLASS_RESHAPE || node->op->class == CLASS_TRANSPOSE
                            ? ": it runs only within a fusion"
                            : "");
}

// The documented or evident limit that keeps a supported partition from compiling, or NULL.
static const char *find_limit(const struct graph_plan *plan, const struct partition *partition) {
    const struct graph *graph = plan->graph;
    const struct graph_node *last = &graph->nodes[partition->ops[partition->op_count - 1]];
    for (size_t i = 0; i < partition->op_count; i++) {
        const struct graph_node *node = &graph->nodes[partition->ops[i]];
        const int64_t channels = graph_scale_count(node);
        if (node->op->class == CLASS_POOL && plan->device->kind == dnnl_cpu &&
            graph->tensors[partition->ports[0][0]].dtype != graph->tensors[last->output].dtype)
            return "on a CPU, a fused pooling must end in the type that it starts from";
        for (int64_t channel = 0; channels > 1 && channel < channels; channel++) {
            if (graph_quantization(node, channel).zero_point != 0)
                return "zero points for each channel must be zero";
        }
    }
    return NULL;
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
    const struct graph_node *first = &plan->graph->nodes[partition->ops[0]];
    const char *limit = status == dnnl_unimplemented ? find_limit(plan, partition) : NULL;
    if (limit)
        return outcome_skip(outcome, SKIP_UNSUPPORTED,
                            "the partition of op %" PRId64 " (%s) does not compile: %s", first->id,
                            first->op->kind, limit);
    char action[96];
    text_format(action, sizeof action, "compile partition %d",
                (int)(partition - plan->partitions) + 1);
    return status != dnnl_success && find_missing_type(plan, partition)
               ? skip_partition(plan, partition, outcome)
               : device_succeeded(plan->device, status, action, outcome);
}

static bool build(struct plan *opaque, struct outcome *outcome) {
    struct graph_plan *plan = own(opaque);
    for (int i = 0; i < 2 * plan->count; i++) {
        struct partition *partition = &plan->partitions[i % plan->count];
        if (i < plan->count ? !partition->is_supported && !skip_partition(plan, partition, outcome)
                            : !compile(plan, partition, outcome))
            return false;
    }
    return true;
}

static bool bind(struct plan *opaque, int place, void *memory, struct outcome *outcome) {
    struct graph_plan *plan = own(opaque);
    struct layout layout;
    describe_layout(opaque, place, &layout, outcome);
    return device_succeeded(
        plan->device,
        mirrors_add_bytes(&plan->mirrors, layout.bytes, memory,
                          &plan->slots[plan->signature->at[place].index].memory),
        "wrap a buffer", outcome);
}

static bool transfer(struct plan *plan, enum transfer way, struct outcome *outcome) {
    return mirrors_transfer(&own(plan)->mirrors, way, outcome);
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
            mirrors_add_bytes(&plan->mirrors, bytes + 1, NULL, &slot->memory) != dnnl_success)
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
    .flush = mirrors_flush_caches,
    .prime = prime,
    .execute = execute,
    .release = release,
};
