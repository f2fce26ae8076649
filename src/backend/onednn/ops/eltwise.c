// Eltwise in oneDNN: its calls, and what it refuses.
#include "ops/eltwise.h"
#include "backend/onednn/attributes.h"
#include "backend/onednn/ops/adapter.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct problem *problem = plan->problem;
    const bool forward = problem_is_forward(problem);
    const dnnl_alg_kind_t algorithm = attributes_algorithm(eltwise_params(problem)->algorithm);
    const_dnnl_memory_desc_t data =
        plan_descriptor(plan, signature_get(plan->signature, PORT_SRC, 0) ? PORT_SRC : PORT_DST, 0);
    const dnnl_status_t status = LIBRARY_CALL(plan, eltwise_forward_primitive_desc_create)(
        forward ? &plan->primitive_desc : &plan->hint, plan->device->engine,
        adapter_forward_kind(problem), algorithm, data,
        forward ? plan_descriptor(plan, PORT_DST, 0) : data, eltwise_params(problem)->alpha,
        eltwise_params(problem)->beta, forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return LIBRARY_CALL(plan, eltwise_backward_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, algorithm,
        plan_descriptor(plan, PORT_DIFF_SRC, 0), plan_descriptor(plan, PORT_DIFF_DST, 0), data,
        eltwise_params(problem)->alpha, eltwise_params(problem)->beta, plan->hint, attributes);
}

static bool fits_any_engine(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const enum algorithm algorithm = eltwise_params(problem)->algorithm;
    if (algorithm == ALG_ROUND && (refusal->src != DTYPE_F32 || !problem_is_forward(problem)))
        return INVALID(refusal, "round is for f32 only, and has no gradient");
    if (dtype_is_integer(refusal->src) && algorithm != ALG_RELU && algorithm != ALG_LINEAR &&
        algorithm != ALG_CLIP)
        return INVALID(refusal, "integers have only relu, linear and clip");
    if (!problem_is_forward(problem) && dtype_is_integer(refusal->src))
        return UNSUPPORTED(refusal, "eltwise has no integer gradients");
    if (refusal->src != refusal->dst)
        return UNSUPPORTED(refusal, "a %s eltwise has one data type for src and dst",
                           refusal->engine);
    for (int i = 0; i < problem->post_ops.count; i++) {
        if (!algorithm_is_binary(problem->post_ops.at[i].algorithm))
            return UNSUPPORTED(refusal, "eltwise takes only binary post-ops");
    }
    return limits_eltwise_is_valid(refusal, algorithm, eltwise_params(problem)->alpha,
                                   eltwise_params(problem)->beta) &&
           limits_is_unquantized(refusal) && limits_has_whole_bytes(refusal);
}

static bool fits_cpu(const struct refusal *refusal) {
    return fits_any_engine(refusal) && limits_isa_has_all_types(refusal);
}

static bool fits_gpu(const struct refusal *refusal) {
    if (!fits_any_engine(refusal))
        return false;
    if (!problem_is_forward(refusal->problem) && is_in(refusal->src, FP8))
        return UNSUPPORTED(refusal, "a GPU eltwise has no gradients for 8-bit floats");
    return limits_gpu_rank_fits(refusal);
}

const struct adapter eltwise_adapter = {
    .op = "eltwise",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
};
