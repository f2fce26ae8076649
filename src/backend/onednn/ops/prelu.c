// PReLU in oneDNN: its calls, and what it refuses.
#include "backend/onednn/limits/small_ops.h"
#include "backend/onednn/ops/adapter.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const bool forward = problem_is_forward(plan->problem);
    const struct usual_descriptors of = adapter_descriptors(plan);
    const dnnl_status_t status = LIBRARY_CALL(plan, prelu_forward_primitive_desc_create)(
        forward ? &plan->primitive_desc : &plan->hint, plan->device->engine,
        adapter_forward_kind(plan->problem), of.src, of.wei, of.dst, forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return LIBRARY_CALL(plan, prelu_backward_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, of.src, of.wei,
        plan_descriptor(plan, PORT_DIFF_SRC, 0), plan_descriptor(plan, PORT_DIFF_WEI, 0), of.dst,
        plan->hint, attributes);
}

static bool fits_any_engine(const struct refusal *refusal) {
    enum { MOST_DIMENSIONS = 5 };
    if (refusal->problem->shapes[0].rank > MOST_DIMENSIONS)
        return UNSUPPORTED(refusal, "prelu takes at most %d dimensions", MOST_DIMENSIONS);
    return limits_has_source_layout(refusal) && limits_has_no_post_ops(refusal) &&
           limits_is_unquantized(refusal);
}

const struct adapter prelu_adapter = {
    .op = "prelu",
    .describe = describe,
    .fits_any_engine = fits_any_engine,
    .fits_cpu = limits_small_op_fits_cpu,
    .fits_gpu = limits_has_whole_bytes,
};
