// Asking the library to partition a graph, and reading what it has made.
#include <stdlib.h>

#include "backend/onednn/graph/graph_plan.h"
#include "base/memory.h"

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

static bool decompress_weights(const struct device *device, dnnl_graph_graph_t graph,
                               dnnl_fpmath_mode_t mode, struct outcome *outcome) {
    typedef dnnl_status_t setter(dnnl_graph_graph_t graph, dnnl_fpmath_mode_t mode, int applies);
    setter *set_mode = (setter *)api_find(&device->api, "dnnl_graph_graph_set_fpmath_mode");
    return set_mode
               ? device_succeeded(device, set_mode(graph, mode, 1), "set the math mode", outcome)
               : device_lacks(device, "math mode for a graph's integer weights", outcome);
}

static bool has_scalars(const struct graph_plan *plan, struct outcome *outcome) {
    for (int i = 0; i < plan->graph->tensor_count; i++) {
        if (plan->graph->tensors[i].is_host_scalar && !plan->api.tensor_create_scalar)
            return device_lacks(plan->device, "host scalars in graphs", outcome);
    }
    return true;
}

bool graph_partitions_make(struct graph_plan *plan, struct outcome *outcome) {
    // Our enum has oneDNN's order.
    const dnnl_fpmath_mode_t mode = (dnnl_fpmath_mode_t)plan->lowering.fpmath.mode;
    const struct graph_api *api = &plan->api;
    const struct device *device = plan->device;
    dnnl_graph_graph_t graph = NULL;
    const bool ok =
        has_scalars(plan, outcome) &&
        device_succeeded(device, api->graph_create_with_fpmath_mode(&graph, device->kind, mode),
                         "create a graph", outcome) &&
        (!plan->lowering.fpmath.applies_to_integers ||
         decompress_weights(device, graph, mode, outcome)) &&
        graph_api_add_ops(device, api, plan->graph, graph, outcome) &&
        device_succeeded(device, api->graph_finalize(graph), "finalize the graph", outcome) &&
        device_succeeded(device,
                         api->graph_filter(graph, plan->lowering.fuses
                                                      ? dnnl_graph_partition_policy_fusion
                                                      : dnnl_graph_partition_policy_debug),
                         "partition the graph", outcome) &&
        read_partitions(plan, graph, outcome);
    if (graph)
        api->graph_destroy(graph);
    return ok;
}

void graph_partitions_describe(const struct graph_plan *plan, struct partitioning *partitioning) {
    *partitioning = (struct partitioning){plan->count};
    for (const struct partition *partition = plan->partitions;
         partition < plan->partitions + plan->count; partition++) {
        text_append(partitioning->text, sizeof partitioning->text, "%s%c",
                    partition > plan->partitions ? " " : "", partition->is_supported ? '+' : '-');
        for (size_t i = 0; i < partition->op_count; i++)
            text_append(partitioning->text, sizeof partitioning->text, "%s%s", i ? "," : "",
                        plan->graph->nodes[partition->ops[i]].op->kind);
        if (strlen(partitioning->kernels) + sizeof partition->kernel < sizeof partitioning->kernels)
            text_append(partitioning->kernels, sizeof partitioning->kernels, "%s ",
                        partition->kernel);
    }
}
