// A problem as oneDNN sees it: descriptors, attributes, a primitive and its arguments.
#pragma once

#include "backend/onednn/device.h"

struct plan {
    struct device *device;
    const struct problem *problem;
    const struct signature *signature;
    dnnl_memory_desc_t descriptors[MAX_ARGUMENTS]; // as asked for, so perhaps `any`
    dnnl_memory_desc_t vague[MAX_ARGUMENTS]; // the same with run-time dimensions, if it has any
    dnnl_primitive_desc_t hint;              // the forward pass, where a backward one needs it
    dnnl_primitive_desc_t primitive_desc;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t bound[MAX_ARGUMENTS + 2]; // with scratch memory and a workspace
    int bound_count;
};

// The descriptor that was asked for, or NULL if the problem has no such argument.
static inline const_dnnl_memory_desc_t plan_descriptor(const struct plan *plan, enum role role,
                                                       int index) {
    const int place = signature_find(plan->signature, role, index);
    return place < 0 ? NULL : plan->vague[place] ? plan->vague[place] : plan->descriptors[place];
}

// The DNNL_ARG_ number of a quantised tensor.
int plan_quantized_id(int tensor);
