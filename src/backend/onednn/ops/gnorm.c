// Group normalisation in oneDNN: its calls, and what it refuses.
#include "backend/onednn/ops/normalization.h"

// Older libraries and headers lack these calls.
typedef dnnl_status_t forward_call(dnnl_primitive_desc_t *, dnnl_engine_t, dnnl_prop_kind_t,
                                   const_dnnl_memory_desc_t, const_dnnl_memory_desc_t, dnnl_dim_t,
                                   float, unsigned, const_dnnl_primitive_attr_t);
typedef dnnl_status_t backward_call(dnnl_primitive_desc_t *, dnnl_engine_t, dnnl_prop_kind_t,
                                    const_dnnl_memory_desc_t, const_dnnl_memory_desc_t,
                                    const_dnnl_memory_desc_t, dnnl_dim_t, float, unsigned,
                                    const_dnnl_primitive_desc_t, const_dnnl_primitive_attr_t);
#define FORWARD_CALL "dnnl_group_normalization_forward_primitive_desc_create"
#define BACKWARD_CALL "dnnl_group_normalization_backward_primitive_desc_create"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct problem *problem = plan->problem;
    const bool forward = problem_is_forward(problem);
    const float epsilon = norm_params(problem)->epsilon;
    const struct usual_descriptors of = adapter_descriptors(plan);
    forward_call *create = (forward_call *)api_find(&plan->device->api, FORWARD_CALL);
    if (!create || normalization_lacks_gradients(problem))
        return dnnl_unimplemented;
    const dnnl_status_t status =
        create(forward ? &plan->primitive_desc : &plan->hint, plan->device->engine,
               adapter_forward_kind(problem), of.src, of.dst, problem->window.groups, epsilon,
               normalization_flags(problem), forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return ((backward_call *)api_require(&plan->device->api, BACKWARD_CALL))(
        &plan->primitive_desc, plan->device->engine, normalization_backward_kind(problem),
        plan_descriptor(plan, PORT_DIFF_SRC, 0), of.dst, of.src, problem->window.groups, epsilon,
        normalization_flags(problem), plan->hint, attributes);
}

static bool fits_any_engine(const struct refusal *refusal) {
    const unsigned floats = TYPE(F32) | XF16;
    if (!api_find(&refusal->device->api, FORWARD_CALL))
        return device_lacks(refusal->device, "group normalisation", refusal->outcome);
    return normalization_knows_layout(refusal) && normalization_direction_fits(refusal) &&
           normalization_scales_have_int8(refusal) && limits_has_no_f64(refusal) &&
           limits_types_are_among(refusal,
                                  problem_is_forward(refusal->problem) ? floats | INT8 : floats) &&
           limits_has_no_zero_points(refusal) && limits_scales_are_common(refusal) &&
           limits_has_no_sum_or_prelu(refusal);
}

static bool scales_are_of_int8(const struct refusal *refusal) {
    const struct quantization *scales = &refusal->problem->scales;
    if ((quantization_has(scales, QUANTIZED_SRC) && !is_in(refusal->src, INT8)) ||
        (quantization_has(scales, QUANTIZED_DST) && !is_in(refusal->dst, INT8)))
        return UNSUPPORTED(refusal, "gnorm takes a scale only for a tensor that is int8");
    return true;
}

static bool fits_cpu(const struct refusal *refusal) {
    return fits_any_engine(refusal) && scales_are_of_int8(refusal) &&
           limits_isa_has_all_types(refusal);
}

static bool fits_gpu(const struct refusal *refusal) {
    return fits_any_engine(refusal) && limits_gpu_scales_are_on_device(refusal);
}

const struct adapter gnorm_adapter = {
    .op = "gnorm",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
    .argument_id = normalization_argument_id,
};
