// Softmax in oneDNN: its calls, and what it refuses.
#include "ops/softmax/softmax.h"
#include "backend/onednn/ops/adapter.h"

// Older libraries have another algorithm with that number, or none.
static bool has_inf_as_zero(const struct device *device) {
    enum { FIRST_MINOR = 8 };
    return device->minor_version >= FIRST_MINOR &&
           strstr(device->api.alg_kind2str(ALGORITHM_INF_AS_ZERO), "inf_as_zero");
}

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct problem *problem = plan->problem;
    const struct softmax_params *params = softmax_params(problem);
    const bool forward = problem_is_forward(problem);
    const dnnl_alg_kind_t algorithm = params->algorithm == SOFTMAX_LOG ? dnnl_softmax_log
                                      : params->algorithm == SOFTMAX_INF_AS_ZERO
                                          ? ALGORITHM_INF_AS_ZERO
                                          : dnnl_softmax_accurate;
    if (algorithm == ALGORITHM_INF_AS_ZERO && !has_inf_as_zero(plan->device))
        return dnnl_unimplemented;
    const_dnnl_memory_desc_t dst = plan_descriptor(plan, PORT_DST, 0);
    const dnnl_status_t status = LIBRARY_CALL(plan, softmax_forward_primitive_desc_create)(
        forward ? &plan->primitive_desc : &plan->hint, plan->device->engine,
        adapter_forward_kind(problem), algorithm,
        forward ? plan_descriptor(plan, PORT_SRC, 0) : dst, dst, params->axis,
        forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return LIBRARY_CALL(plan, softmax_backward_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, algorithm,
        plan_descriptor(plan, PORT_DIFF_SRC, 0), plan_descriptor(plan, PORT_DIFF_DST, 0), dst,
        params->axis, plan->hint, attributes);
}

static bool fits_any_engine(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const bool is_forward = problem_is_forward(problem);
    const struct argument *input = &refusal->signature->at[0];
    if (softmax_params(problem)->algorithm == SOFTMAX_INF_AS_ZERO &&
        !has_inf_as_zero(refusal->device))
        return device_lacks(refusal->device, "SOFTMAX_INF_AS_ZERO", refusal->outcome);
    if (argument_is_free(input))
        return INVALID(refusal, "softmax needs the layout of %s, so its tag cannot be any",
                       input->name);
    if (!quantization_is_empty(&problem->scales) && !is_in(refusal->src, INT8) &&
        !is_in(refusal->dst, INT8 | FP8))
        return UNSUPPORTED(refusal, "softmax takes scales only with an int8 src or an 8-bit dst");
    return limits_has_no_f64(refusal) &&
           limits_types_are_among(refusal, is_forward ? ANY_FLOAT | INT8 : TYPE(F32) | XF16) &&
           limits_has_no_zero_points(refusal) && limits_scales_are_common(refusal) &&
           limits_has_no_sum_or_prelu(refusal);
}

static bool fits_cpu(const struct refusal *refusal) {
    return fits_any_engine(refusal) && limits_isa_has_all_types(refusal);
}

static bool fits_gpu(const struct refusal *refusal) {
    return fits_any_engine(refusal) && limits_gpu_rank_fits(refusal) &&
           limits_gpu_scales_are_on_device(refusal);
}

const struct adapter softmax_adapter = {
    .op = "softmax",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
};
