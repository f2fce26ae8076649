// Concat in oneDNN: its calls, and what it refuses.
#include <stdlib.h>

#include "backend/onednn/ops/adapter.h"
#include "ops/table.h"

// The inputs are the first arguments, and dst follows them.
static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    const bool is_left = tag_is_undef(&plan->problem->tags[MAIN_DST]);
    return LIBRARY_CALL(plan, concat_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine,
        is_left ? NULL : plan_descriptor(plan, PORT_DST, 0),
        signature_first_output(plan->signature), option_int_value(plan->problem, "axis"),
        (const_dnnl_memory_desc_t *)plan->descriptors, attributes);
}

static int argument_id(const struct argument *argument) {
    if (!argument_has(argument, PORT_IS_MANY))
        return 0;
    return (DNNL_ARG_MULTIPLE_SRC + argument->index) |
           (argument_has(argument, PORT_HOLDS_SCALES) ? DNNL_ARG_ATTR_SCALES : 0);
}

// What is no plain copy is done by a reorder for each input, so the limits of that apply.
static bool reorder_fits(const struct refusal *refusal, const struct argument *input) {
    const struct argument *dst = signature_output(refusal->signature);
    struct problem *reorder = memory_new(1, sizeof *reorder);
    op_start_problem(op_find("reorder"), reorder);
    reorder->settings = refusal->problem->settings;
    reorder->shapes[0] = input->shape;
    reorder->dtypes[MAIN_SRC] = input->dtype;
    reorder->dtypes[MAIN_DST] = dst->dtype;
    reorder->tags[MAIN_SRC] = input->tag;
    reorder->tags[MAIN_DST] = tag_is_any(&dst->tag) ? input->tag : dst->tag;
    struct outcome outcome = {.status = STATUS_UNIMPLEMENTED};
    const bool fits = refusal->takes_control(refusal->device, reorder, &outcome) ||
                      outcome.status != STATUS_SKIPPED;
    if (!fits)
        *refusal->outcome = outcome;
    free(reorder);
    return fits;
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

static bool fits(const struct refusal *refusal) {
    const struct argument *dst = signature_output(refusal->signature);
    if (refusal->problem->post_ops.count)
        return UNSUPPORTED(refusal, "concat takes no post-ops");
    for (const struct argument *input = refusal->signature->at; input < dst; input++) {
        if (argument_is_free(input))
            return INVALID(refusal,
                           "concat needs the layouts of its inputs, so their tags cannot be any");
    }
    if (!limits_has_no_zero_points(refusal) || !limits_has_no_f64(refusal))
        return false;
    for (const struct argument *input = refusal->signature->at; input < dst; input++) {
        if (!reorder_fits(refusal, input) || !has_reorder_into_views(refusal, input))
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
    .argument_id = argument_id,
    .limit_arithmetic = limit_arithmetic,
};
