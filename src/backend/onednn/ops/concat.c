// Concat in oneDNN: its calls, and what it refuses.
#include "backend/onednn/ops/inputs.h"

// The inputs are the first arguments, and dst follows them.
static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    return LIBRARY_CALL(plan, concat_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, inputs_dst_descriptor(plan),
        signature_first_output(plan->signature), option_int_value(plan->problem, "axis"),
        (const_dnnl_memory_desc_t *)plan->descriptors, attributes);
}

// Each input is reordered into a view of dst. Some pairs of types have only reorders that refuse
// views.
static bool has_reorder_into_views(const struct refusal *refusal, const struct argument *input) {
    const enum dtype dst = signature_output(refusal->signature)->dtype;
    const unsigned types = 1U << input->dtype | 1U << dst;
    if (types & (INT4 | FP4) || (types & TYPE(S32) && types & (XF16 | FP8)))
        return UNSUPPORTED(refusal, "no reorder from %s to %s writes a part of these layouts",
                           dtype_name(input->dtype), dtype_name(dst));
    if (shape_count(&input->shape) == 0 && input->dtype != dst && types & (TYPE(F16) | FP8))
        return UNSUPPORTED(refusal, "no reorder from %s to %s takes an empty tensor",
                           dtype_name(input->dtype), dtype_name(dst));
    return true;
}

// What is no plain copy is done by a reorder for each input, so the limits of that apply.
static bool fits(const struct refusal *refusal) {
    const struct argument *dst = signature_output(refusal->signature);
    if (!inputs_are_valid(refusal))
        return false;
    for (const struct argument *input = refusal->signature->at; input < dst; input++) {
        if (!inputs_reorder_fits(refusal, input, dst->dtype) ||
            !has_reorder_into_views(refusal, input))
            return false;
    }
    return true;
}

// The reference kernel is a reorder for each input, which may add a zero point of 0.
static void limit_arithmetic(UNUSED const struct problem *problem, const char *kernel,
                             struct arithmetic *arithmetic) {
    arithmetic->adds_zero = strstr(kernel, "ref");
}

const struct adapter concat_adapter = {
    .op = "concat",
    .describe = describe,
    .fits_cpu = fits,
    .fits_gpu = fits,
    .argument_id = inputs_argument_id,
    .limit_arithmetic = limit_arithmetic,
};
