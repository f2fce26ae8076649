// Layer normalisation in oneDNN: its calls, and what it refuses.
#include "backend/onednn/descriptor.h"
#include "backend/onednn/ops/normalization.h"

enum { FIRST_MINOR_WITHOUT_BACKWARD_SHIFT = 8, FIRST_MINOR_WITH_RMS = 9, MOST_DIMENSIONS = 5 };

#define FORWARD_WITH_TYPE "dnnl_layer_normalization_forward_primitive_desc_create_v2"
#define BACKWARD_WITH_TYPE "dnnl_layer_normalization_backward_primitive_desc_create_v2"

static bool needs_type(const struct problem *problem) {
    return norm_params(problem)->scale_dtype != DTYPE_F32 &&
           norm_has(problem, NORM_SCALE | NORM_SHIFT);
}

static dnnl_status_t describe_forward(struct plan *plan, dnnl_primitive_desc_t *result,
                                      const_dnnl_memory_desc_t statistics,
                                      const_dnnl_primitive_attr_t attributes) {
    const struct problem *problem = plan->problem;
    const struct norm_params *params = norm_params(problem);
    const struct usual_descriptors of = adapter_descriptors(plan);
    dnnl_engine_t engine = plan->device->engine;
    if (!needs_type(problem))
        return LIBRARY_CALL(plan, layer_normalization_forward_primitive_desc_create)(
            result, engine, adapter_forward_kind(problem), of.src, of.dst, statistics,
            params->epsilon, normalization_flags(problem), attributes);
    lnorm_forward_with_type *create =
        (lnorm_forward_with_type *)api_find(&plan->device->api, FORWARD_WITH_TYPE);
    return create ? create(result, engine, adapter_forward_kind(problem), of.src, of.dst,
                           statistics, descriptor_dtype(params->scale_dtype), params->epsilon,
                           normalization_flags(problem), attributes)
                  : dnnl_unimplemented;
}

static dnnl_status_t describe_backward(struct plan *plan, const_dnnl_memory_desc_t statistics,
                                       const_dnnl_primitive_attr_t attributes) {
    const struct problem *problem = plan->problem;
    const struct norm_params *params = norm_params(problem);
    const struct usual_descriptors of = adapter_descriptors(plan);
    const_dnnl_memory_desc_t diff_src = plan_descriptor(plan, PORT_DIFF_SRC, 0);
    const dnnl_prop_kind_t kind = normalization_backward_kind(problem);
    const dnnl_data_type_t dtype = descriptor_dtype(params->scale_dtype);
    if (!needs_type(problem))
        return LIBRARY_CALL(plan, layer_normalization_backward_primitive_desc_create)(
            &plan->primitive_desc, plan->device->engine, kind, diff_src, of.dst, of.src, statistics,
            params->epsilon, normalization_flags(problem), plan->hint, attributes);
    return ((lnorm_backward_with_type *)api_require(&plan->device->api, BACKWARD_WITH_TYPE))(
        &plan->primitive_desc, plan->device->engine, kind, diff_src, of.dst, of.src, statistics,
        dtype, dtype, params->epsilon, normalization_flags(problem), plan->hint, attributes);
}

// The library takes a descriptor for the statistics even where they stay its own.
static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct problem *problem = plan->problem;
    const struct tag *tag = &norm_params(problem)->statistics_tag;
    struct argument layout = {.name = "stat", .dtype = DTYPE_F32, .shape = problem->shapes[0]};
    dnnl_memory_desc_t statistics = NULL;
    layout.shape.dims[--layout.shape.rank] = 0;
    if (!tag_is_undef(tag) &&
        !(tag_resolve(tag, (int)layout.shape.rank, &layout.tag, &(struct error){""}) &&
          descriptor_create(plan->device, &layout, &statistics, &(struct outcome){0})))
        return dnnl_invalid_arguments;
    const bool forward = problem_is_forward(problem);
    dnnl_status_t status = describe_forward(plan, forward ? &plan->primitive_desc : &plan->hint,
                                            statistics, forward ? attributes : NULL);
    if (!forward && status == dnnl_success)
        status = describe_backward(plan, statistics, attributes);
    if (statistics)
        plan->device->api.memory_desc_destroy(statistics);
    return status;
}

static int unread_id(const struct plan *plan) {
    return !problem_is_forward(plan->problem) && norm_has(plan->problem, NORM_SHIFT) &&
                   plan->device->minor_version < FIRST_MINOR_WITHOUT_BACKWARD_SHIFT
               ? DNNL_ARG_SHIFT
               : 0;
}

static bool version_fits(const struct refusal *refusal) {
    if (norm_has(refusal->problem, NORM_RMS) &&
        refusal->device->minor_version < FIRST_MINOR_WITH_RMS)
        return device_lacks(refusal->device, "RMS normalisation", refusal->outcome);
    if (needs_type(refusal->problem) && !api_find(&refusal->device->api, FORWARD_WITH_TYPE))
        return device_lacks(refusal->device, "type but f32 for scale and shift", refusal->outcome);
    return true;
}

static bool fits_any_engine(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const unsigned floats = TYPE(F32) | XF16;
    if (problem->shapes[0].rank > MOST_DIMENSIONS)
        return INVALID(refusal, "lnorm takes at most %d dimensions", MOST_DIMENSIONS);
    if (!normalization_knows_layout(refusal) || !normalization_scales_have_int8(refusal) ||
        !normalization_direction_fits(refusal))
        return false;
    if (needs_type(problem) && !is_in(norm_params(problem)->scale_dtype, floats))
        return UNSUPPORTED(refusal, "scale and shift are f32, bf16 or f16");
    return version_fits(refusal) && limits_has_no_f64(refusal) &&
           limits_types_are_among(refusal, problem_is_forward(problem) ? floats | INT8 : floats) &&
           limits_has_no_zero_points(refusal) && limits_scales_are_common(refusal) &&
           limits_has_no_sum_or_prelu(refusal);
}

// The reference kernel reads a scale and a shift of any float type, on any CPU.
static bool fits_cpu(const struct refusal *refusal) {
    return fits_any_engine(refusal) && limits_isa_has_type(refusal, refusal->src) &&
           limits_isa_has_type(refusal, refusal->dst) && limits_isa_has_post_op_types(refusal);
}

static bool fits_gpu(const struct refusal *refusal) {
    if (refusal->problem->post_ops.count)
        return UNSUPPORTED(refusal, "a GPU lnorm takes no post-ops");
    return fits_any_engine(refusal) && limits_gpu_scales_are_on_device(refusal);
}

const struct adapter lnorm_adapter = {
    .op = "lnorm",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
    .argument_id = normalization_argument_id,
    .unread_id = unread_id,
};
