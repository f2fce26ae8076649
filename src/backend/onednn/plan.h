// A problem as oneDNN sees it: descriptors, attributes, a primitive and its arguments.
#pragma once

#include "backend/onednn/conversion.h"
#include "backend/onednn/device_memory.h"
#include "problem/companions.h"

struct adapter;

struct plan {
    const struct adapter *adapter; // of the problem's op
    struct device *device;
    const struct problem *problem;
    const struct signature *signature;
    dnnl_memory_desc_t *descriptors;  // as asked for, so perhaps `any`
    dnnl_memory_desc_t *runtime_dims; // the same with run-time dimensions, if it has any
    dnnl_primitive_desc_t hint;       // the forward pass, where a backward one needs it
    dnnl_primitive_desc_t primitive_desc;
    dnnl_primitive_t primitive;
    const struct plan *host;  // if set, it owns those three, unless this plan has been built
    struct device own_device; // with a host: its device, but for the stream
    dnnl_exec_arg_t *bound;   // with scratch memory, a workspace and an unread argument
    int bound_count;
    dnnl_exec_arg_t for_hint; // not among those: older libraries refuse it in a backward pass

    struct device_memory memories; // owns what is bound, and the application's tensors
    struct reorder reorders[MAIN_COUNT + 1];
    int reorder_count;

    dnnl_memory_desc_t packed; // the layout of weights that were packed beforehand, or NULL
    struct packing packing;

    void *sparse_parts[SPARSE_PARTS]; // the buffers of the sparse tensor that is being bound
    bool halves_weights;              // the descriptor of a dst with compensation says so
};

// The descriptor that was asked for, or NULL if the problem has no such argument.
static inline const_dnnl_memory_desc_t plan_descriptor(const struct plan *plan, const char *port,
                                                       int index) {
    const int place = signature_find(plan->signature, port, index);
    return place < 0                   ? NULL
           : plan->runtime_dims[place] ? plan->runtime_dims[place]
                                       : plan->descriptors[place];
}

// An empty plan. The problem and the signature must outlive it.
struct plan *plan_new(struct device *device, const struct adapter *adapter,
                      const struct problem *problem, const struct signature *signature)
    __attribute__((returns_nonnull));
void plan_release(struct plan *plan);

// This is the back end's `share`.
struct plan *plan_share(const struct plan *host, const struct problem *problem,
                        const struct signature *signature, struct outcome *outcome);

void plan_drop_primitive(struct plan *plan);

// Makes the descriptor of every argument, as it is asked for.
bool plan_describe_arguments(struct plan *plan, struct outcome *outcome);

// The DNNL_ARG_ number of the argument at a place in the signature, or of SCRATCH or WORKSPACE.
int plan_argument_id(const struct plan *plan, int place);

static inline bool plan_is_host_scalar(const struct argument *argument) {
    return argument->is_on_host;
}

// The descriptor with which the argument is passed: the library's choice, where it had one.
const_dnnl_memory_desc_t plan_settled_descriptor(const struct plan *plan, int place);

// The memory of an argument that is bound.
dnnl_memory_t plan_memory(const struct plan *plan, int place);

// The memory that is bound to a DNNL_ARG_ number, or NULL.
dnnl_memory_t plan_bound_memory(const struct plan *plan, int id);
