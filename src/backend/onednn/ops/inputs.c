#include "backend/onednn/ops/inputs.h"

#include <stdlib.h>

#include "backend/onednn/limits/small_ops.h"
#include "ops/table.h"

const_dnnl_memory_desc_t inputs_dst_descriptor(const struct plan *plan) {
    return tag_is_undef(&plan->problem->tags[MAIN_DST]) ? NULL : plan_descriptor(plan, PORT_DST, 0);
}

int inputs_argument_id(const struct argument *argument) {
    if (!argument_has(argument, PORT_IS_MANY))
        return 0;
    return (DNNL_ARG_MULTIPLE_SRC + argument->index) |
           (argument_has(argument, PORT_HOLDS_SCALES) ? DNNL_ARG_ATTR_SCALES : 0);
}

bool inputs_are_valid(const struct refusal *refusal) {
    const struct argument *dst = signature_output(refusal->signature);
    if (!limits_has_no_post_ops(refusal))
        return false;
    for (const struct argument *input = refusal->signature->at; input < dst; input++) {
        if (argument_is_free(input))
            return INVALID(refusal,
                           "%s needs the layouts of its inputs, so their tags cannot be any",
                           refusal->problem->op->name);
    }
    return limits_has_no_zero_points(refusal) && limits_has_no_f64(refusal);
}

bool inputs_reorder_fits(const struct refusal *refusal, const struct argument *input,
                         enum dtype dtype) {
    const struct argument *dst = signature_output(refusal->signature);
    struct problem *reorder = memory_new(1, sizeof *reorder);
    op_start_problem(op_find("reorder"), reorder);
    reorder->settings = refusal->problem->settings;
    reorder->shapes[0] = input->shape;
    reorder->dtypes[MAIN_SRC] = input->dtype;
    reorder->dtypes[MAIN_DST] = dtype;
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
