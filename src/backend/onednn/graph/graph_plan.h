// A graph as oneDNN has partitioned it, with the tensors that its partitions pass on.
#pragma once

#include "backend/onednn/device_memory.h"
#include "backend/onednn/graph/graph_api.h"
#include "backend/onednn/graph/lowering.h"

enum { MOST_PORTS = MOST_NODES };

// The kernel that runs a partition as one primitive after another.
#define GENERAL_GRAPH_KERNEL "larger_partition_kernel_t"

// While this is 1 in the environment, the library gives attention that kernel.
#define FORCING_VARIABLE "_ONEDNN_GRAPH_SDPA_FORCE_PRIMITIVE"

struct partition {
    dnnl_graph_partition_t handle;
    dnnl_graph_compiled_partition_t compiled;
    bool is_supported;
    size_t op_count, ops[MOST_NODES]; // places among the nodes, ascending
    size_t port_counts[2];            // inputs, then outputs
    int ports[2][MOST_PORTS];         // places among the tensors
    const_dnnl_graph_tensor_t bound[2][MOST_PORTS];
    char kernel[48];      // empty if the library has not named it
    double scratch_bytes; // that the library allocates while it runs; -1 if it has not said
};

enum compilation {
    COMPILATION_UNHEARD, // it could not be tried, or it crashed
    COMPILATION_SUCCEEDED,
    COMPILATION_FAILED,
    COMPILATION_ABORTED
};

// The other back end has its own `struct plan`, so this one is only passed around as that.
struct graph_plan {
    struct device *device;
    const struct problem *problem;
    const struct signature *signature;
    struct lowering lowering;
    struct graph_api api;
    const struct graph *graph; // the lowering's
    int count;
    struct partition *partitions;
    struct slot {
        dnnl_graph_logical_tensor_t logical; // as it was compiled
        dnnl_graph_tensor_t tensor;
        void *memory;     // NULL until it is bound, or needed between two partitions
        char literal[64]; // the value of an input that is fixed; kernels read whole vectors
    } * slots;
    struct device_memory memories;

    bool forces_general_kernel;
    enum compilation compilation; // the outcome of asking for the kernels
    struct declines declines;     // what the library said then
    bool has_reference_step;      // a primitive inside has only a reference kernel
    double aside_ms;              // that the asking took
};

// Hands the plan's graph to the library, and keeps the partitions that it makes of it.
bool graph_partitions_make(struct graph_plan *plan, struct outcome *outcome);
void graph_partitions_describe(const struct graph_plan *plan, struct partitioning *partitioning);

// Compiles every partition, from scratch each time.
bool graph_plan_compile(struct graph_plan *plan, struct outcome *outcome);

// Asks the library which kernel each partition gets. That takes a compilation.
void graph_kernels_learn(struct graph_plan *plan);

// These are the back end's `next_kernel`, `describe_kernel` and `add_declines`.
bool graph_kernels_next(struct graph_plan *plan);
void graph_kernels_describe(const struct graph_plan *plan, struct kernel *kernel);
void graph_kernels_explain(const struct graph_plan *plan, struct declines *declines);

// Ends a case that has an unsupported partition: with a skip, if a rule gives the cause.
bool graph_limits_explain(const struct graph_plan *plan, const struct partition *partition,
                          struct outcome *outcome);

// False, with a skip, if a known limit is why compiling a supported partition gave this failure.
bool graph_limits_fit(const struct graph_plan *plan, const struct partition *partition,
                      dnnl_status_t status, struct outcome *outcome);
