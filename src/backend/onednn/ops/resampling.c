// Resampling in oneDNN: its calls, and what it refuses.
#include "ops/resampling/resampling.h"
#include "backend/onednn/limits/small_ops.h"
#include "backend/onednn/ops/adapter.h"

// The two descriptors give the factors.
static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const bool forward = problem_is_forward(plan->problem);
    const dnnl_alg_kind_t algorithm =
        resampling_is_linear(plan->problem) ? dnnl_resampling_linear : dnnl_resampling_nearest;
    const struct usual_descriptors of = adapter_descriptors(plan);
    const dnnl_status_t status = LIBRARY_CALL(plan, resampling_forward_primitive_desc_create)(
        forward ? &plan->primitive_desc : &plan->hint, plan->device->engine,
        adapter_forward_kind(plan->problem), algorithm, NULL, of.src, of.dst,
        forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return LIBRARY_CALL(plan, resampling_backward_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, algorithm, NULL, of.src, of.dst, plan->hint,
        attributes);
}

static bool fits_any_engine(const struct refusal *refusal) {
    return limits_has_source_layout(refusal) && limits_is_unquantized(refusal) &&
           limits_post_ops_are_plain(refusal);
}

const struct adapter resampling_adapter = {
    .op = "resampling",
    .describe = describe,
    .fits_any_engine = fits_any_engine,
    .fits_cpu = limits_small_op_fits_cpu,
    .fits_gpu = limits_has_whole_bytes,
};
