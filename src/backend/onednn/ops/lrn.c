// Local response normalisation in oneDNN: its calls, and what it refuses.
#include "ops/lrn/lrn.h"
#include "backend/onednn/ops/normalization.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct problem *problem = plan->problem;
    const struct lrn_params *params = lrn_params(problem);
    const bool forward = problem_is_forward(problem);
    const dnnl_alg_kind_t algorithm =
        params->algorithm == LRN_ACROSS ? dnnl_lrn_across_channels : dnnl_lrn_within_channel;
    const struct usual_descriptors of = adapter_descriptors(plan);
    const dnnl_status_t status = LIBRARY_CALL(plan, lrn_forward_primitive_desc_create)(
        forward ? &plan->primitive_desc : &plan->hint, plan->device->engine,
        adapter_forward_kind(problem), algorithm, of.src, of.dst, params->size, params->alpha,
        params->beta, params->k, forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return LIBRARY_CALL(plan, lrn_backward_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, algorithm,
        plan_descriptor(plan, PORT_DIFF_SRC, 0), of.dst, of.src, params->size, params->alpha,
        params->beta, params->k, plan->hint, attributes);
}

static bool fits_any_engine(const struct refusal *refusal) {
    if (refusal->problem->post_ops.count)
        return UNSUPPORTED(refusal, "lrn takes no post-ops");
    return normalization_knows_layout(refusal) && limits_is_unquantized(refusal) &&
           limits_has_no_f64(refusal) && limits_types_are_among(refusal, TYPE(F32) | XF16);
}

static bool fits_cpu(const struct refusal *refusal) {
    return fits_any_engine(refusal) && limits_isa_has_type(refusal, refusal->src);
}

const struct adapter lrn_adapter = {
    .op = "lrn",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_any_engine,
};
