// Asking the library to partition a graph, and reading what it has made.
#include <stdlib.h>

#include "backend/onednn/graph/graph_plan.h"
#include "base/memory.h"
#include "graph/build.h"
#include "graph/params.h"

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

bool graph_partitions_make(struct graph_plan *plan, const struct problem *problem,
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
                         api->graph_filter(graph, graph_params(problem)->fuses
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
    }
}
