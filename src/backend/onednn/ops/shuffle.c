// Shuffle in oneDNN: its calls, and what it refuses.
#include "backend/onednn/limits/small_ops.h"
#include "backend/onednn/ops/adapter.h"

// The input and the output have one shape and type, so they also describe a gradient's hint.
static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct problem *problem = plan->problem;
    const bool forward = problem_is_forward(problem);
    const int axis = option_int_value(problem, "axis");
    const int group = option_int_value(problem, "group");
    const_dnnl_memory_desc_t input = plan->descriptors[0];
    const_dnnl_memory_desc_t output = plan->descriptors[1];
    const dnnl_status_t status = LIBRARY_CALL(plan, shuffle_forward_primitive_desc_create)(
        forward ? &plan->primitive_desc : &plan->hint, plan->device->engine,
        adapter_forward_kind(problem), input, output, axis, group, forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return LIBRARY_CALL(plan, shuffle_backward_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, output, input, axis, group, plan->hint,
        attributes);
}

// Asked only after a refusal. One that no rule explains fails the run.
static bool fits_any_engine(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (problem->shapes[0].dims[option_int_value(problem, "axis")] == 0)
        return INVALID(refusal, "the shuffled dimension is empty, so it has no group");
    return limits_has_source_layout(refusal) && limits_has_no_post_ops(refusal) &&
           limits_is_unquantized(refusal);
}

const struct adapter shuffle_adapter = {
    .op = "shuffle",
    .describe = describe,
    .fits_any_engine = fits_any_engine,
    .fits_cpu = limits_small_op_fits_cpu,
    .fits_gpu = limits_small_op_fits_gpu,
};
