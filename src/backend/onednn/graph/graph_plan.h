// A graph as oneDNN has partitioned it, with the tensors that its partitions pass on.
#pragma once

#include "backend/onednn/device_memory.h"
#include "backend/onednn/graph/graph_api.h"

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
    struct device_memory memories;
};

// Hands the plan's graph to the library, and keeps the partitions that it makes of it.
bool graph_partitions_make(struct graph_plan *plan, const struct problem *problem,
                           struct outcome *outcome);
void graph_partitions_describe(const struct graph_plan *plan, struct partitioning *partitioning);

// Ends a case that has an unsupported partition: with a skip, if a rule gives the cause.
bool graph_limits_explain(const struct graph_plan *plan, const struct partition *partition,
                          struct outcome *outcome);

// False, with a skip, if a known limit is why compiling a supported partition gave this failure.
bool graph_limits_fit(const struct graph_plan *plan, const struct partition *partition,
                      dnnl_status_t status, struct outcome *outcome);
