// What the back end needs to know of one op, and helpers for the files that say it.
#pragma once

#include "backend/onednn/limits/refusal.h"
#include "backend/onednn/plan.h"

struct adapter {
    const char *op;

    // Creates the plan's primitive descriptor, and its hint if it needs one.
    dnnl_status_t (*describe)(struct plan *plan, const_dnnl_primitive_attr_t attributes);

    // The rules that explain a refusal; see refusal.h. The first is optional, and comes first.
    bool (*fits_any_engine)(const struct refusal *refusal);
    bool (*fits_cpu)(const struct refusal *refusal);
    bool (*fits_gpu)(const struct refusal *refusal);

    // Optional: the DNNL_ARG_ number of an argument, or 0 if its port is one that all ops share.
    int (*argument_id)(const struct argument *argument);

    // Optional: the number of an argument that the library demands and never reads, or 0. The first
    // tensor is passed for it.
    int (*unread_id)(const struct plan *plan);

    // Optional: adds the documented limits of this op's arithmetic.
    void (*limit_arithmetic)(const struct problem *problem, const char *kernel,
                             struct arithmetic *arithmetic);

    // Optional: sets the attributes that only this op has.
    dnnl_status_t (*set_attributes)(const struct plan *plan, dnnl_primitive_attr_t attributes);

    // Optional: fills the workspace with the hint, if that needs more than src and dst.
    dnnl_status_t (*run_forward)(const struct plan *plan);

    // Whether only the hint reads src, since the workspace has all that the backward pass needs.
    bool gradient_ignores_src;
};

// One of the library's functions that every oneDNN 3.x has, by its name without dnnl_.
#define LIBRARY_CALL(plan, name)                                                                   \
    ((__typeof__(dnnl_##name) *)api_require(&(plan)->device->api, "dnnl_" #name))

static inline dnnl_prop_kind_t adapter_forward_kind(const struct problem *problem) {
    return problem->direction == FWD_I ? dnnl_forward_inference : dnnl_forward_training;
}

static inline int adapter_unread_id(const struct plan *plan) {
    return plan->adapter->unread_id ? plan->adapter->unread_id(plan) : 0;
}

// The descriptors of the usual tensors, or of their gradients where the problem has those instead.
struct usual_descriptors {
    const_dnnl_memory_desc_t src, wei, bias, dst;
};
struct usual_descriptors adapter_descriptors(const struct plan *plan);

// Creates a primitive, runs it once, and destroys it.
dnnl_status_t adapter_run_once(const struct device *device,
                               const_dnnl_primitive_desc_t primitive_desc, int count,
                               const dnnl_exec_arg_t *arguments);

// A window as the library takes it.
struct geometry {
    dnnl_dims_t kernel, strides, dilations, start_padding, end_padding;
};
struct geometry adapter_geometry(const struct problem *problem);
