// Batch normalisation in oneDNN: its calls, and what it refuses.
#include <stdlib.h>

#include "backend/onednn/ops/normalization.h"
#include "tensor/layout.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const struct problem *problem = plan->problem;
    const bool forward = problem_is_forward(problem);
    const float epsilon = norm_params(problem)->epsilon;
    const struct usual_descriptors of = adapter_descriptors(plan);
    if (normalization_lacks_gradients(problem))
        return dnnl_unimplemented;
    const dnnl_status_t status =
        LIBRARY_CALL(plan, batch_normalization_forward_primitive_desc_create)(
            forward ? &plan->primitive_desc : &plan->hint, plan->device->engine,
            adapter_forward_kind(problem), of.src, of.dst, epsilon, normalization_flags(problem),
            forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return LIBRARY_CALL(plan, batch_normalization_backward_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, normalization_backward_kind(problem),
        plan_descriptor(plan, PORT_DIFF_SRC, 0), of.dst, of.src, epsilon,
        normalization_flags(problem), plan->hint, attributes);
}

static bool post_ops_fit(const struct refusal *refusal) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    if (post_ops->count > 1 || (post_ops->count && post_ops->at[0].algorithm != ALG_RELU))
        return UNSUPPORTED(refusal, "bnorm takes no post-op but one relu");
    if (post_ops->count && post_ops->at[0].alpha != 0 && refusal->problem->direction != FWD_I)
        return UNSUPPORTED(refusal, "bnorm takes a relu with a slope only in FWD_I");
    return true;
}

// A stride of an axis of size 1 means nothing.
static bool has_one_layout(const struct refusal *refusal) {
    const struct argument *src = signature_get(refusal->signature, PORT_SRC, 0);
    const struct shape *wanted = &refusal->problem->strides[MAIN_DST];
    if (!wanted->rank)
        return true;
    bool is_same = !strpbrk(src->tag.text, "0123456789");
    for (int axis = 0; is_same && axis < wanted->rank; axis++) {
        const int64_t stride = src->strides.rank
                                   ? src->strides.dims[axis]
                                   : layout_plain(src->dtype, &src->shape, &src->tag).strides[axis];
        is_same = src->shape.dims[axis] == 1 || wanted->dims[axis] == stride;
    }
    return is_same || UNSUPPORTED(refusal, "bnorm needs one layout for src and dst");
}

static bool fits_any_engine(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const bool forward = problem_is_forward(problem);
    if (!normalization_knows_layout(refusal) || !normalization_direction_fits(refusal) ||
        !limits_has_no_f64(refusal) ||
        !limits_types_are_among(refusal, TYPE(F32) | XF16 | (forward ? TYPE(S8) : 0)))
        return false;
    if (refusal->src == DTYPE_S8 && !norm_has(problem, NORM_GIVEN_STATISTICS))
        return UNSUPPORTED(refusal, "an s8 bnorm needs given statistics, the flag G");
    return limits_is_unquantized(refusal) && post_ops_fit(refusal) && has_one_layout(refusal);
}

// AVX2-VNNI-2 has the 16-bit floats for inference only.
static bool isa_can_train(const struct refusal *refusal) {
    if (!is_in(refusal->src, XF16) || refusal->problem->direction == FWD_I ||
        !text_starts_with(refusal->device->isa_name, "avx2"))
        return true;
    return outcome_skip(refusal->outcome, SKIP_DATA_TYPE, "oneDNN cannot train in %s on %s",
                        dtype_name(refusal->src), refusal->device->isa_name);
}

static bool int8_is_for_inference(const struct refusal *refusal) {
    if (refusal->src != DTYPE_S8 || refusal->problem->direction == FWD_I)
        return true;
    struct problem *control = memory_new(1, sizeof *control);
    *control = *refusal->problem;
    control->direction = FWD_I;
    const bool fits = limits_control_is_refused(
        refusal, control, "an s8 bnorm needs --dir=FWD_I, but for images in channels-last");
    free(control);
    return fits;
}

static bool fits_cpu(const struct refusal *refusal) {
    if (norm_has(refusal->problem, NORM_ADD_RELU))
        return UNSUPPORTED(refusal, "a CPU bnorm has no fused addition, the flag A");
    return fits_any_engine(refusal) && limits_isa_has_type(refusal, refusal->src) &&
           isa_can_train(refusal) && int8_is_for_inference(refusal);
}

const struct adapter bnorm_adapter = {
    .op = "bnorm",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_any_engine,
    .argument_id = normalization_argument_id,
};
