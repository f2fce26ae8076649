// The limits that hold on every engine: invalid problems, and what oneDNN's API refuses.
#include "backend/onednn/limits/refusal.h"
#include "problem/op.h"

bool limits_types_combine(const struct refusal *refusal, const struct combination *rows) {
    const char *op = refusal->problem->op->name;
    bool only_bias_differs = false;
    for (; rows->src; rows++) {
        if (!is_in(refusal->src, rows->src) || !is_in(refusal->wei, rows->wei) ||
            !is_in(refusal->dst, rows->dst))
            continue;
        if (!refusal->bias || is_in(refusal->bias, rows->bias))
            return true;
        only_bias_differs = true;
    }
    return UNSUPPORTED(refusal, "a %s %s does not take %s:%s:%s%s%s", refusal->engine, op,
                       dtype_name(refusal->src), dtype_name(refusal->wei), dtype_name(refusal->dst),
                       only_bias_differs ? " with a bias of " : "",
                       only_bias_differs ? dtype_name(refusal->bias) : "");
}

bool limits_has_no_f64(const struct refusal *refusal) {
    for (int i = 0; i < refusal->signature->count; i++) {
        if (refusal->signature->at[i].dtype != DTYPE_F64)
            continue;
        if (refusal->device->has_gpu_kernels)
            return outcome_skip(refusal->outcome, SKIP_DATA_TYPE,
                                "oneDNN has f64 kernels only for GPUs that compute in f64");
        return UNSUPPORTED(refusal, "oneDNN has no f64 kernels for CPUs");
    }
    return true;
}

bool limits_isa_has_type(const struct refusal *refusal, enum dtype dtype) {
    return device_has_type(refusal->device, dtype) ||
           outcome_skip(refusal->outcome, SKIP_DATA_TYPE, "oneDNN has no %s kernels for %s",
                        dtype_name(dtype), refusal->device->isa_name);
}

bool limits_isa_has_post_op_types(const struct refusal *refusal) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    for (int i = 0; i < refusal->signature->count; i++) {
        const struct argument *argument = &refusal->signature->at[i];
        if ((argument_is(argument, PORT_OPERAND) || argument_is(argument, PORT_CONDITION)) &&
            !limits_isa_has_type(refusal, argument->dtype))
            return false;
    }
    const int sum = post_ops_find(post_ops, ALG_SUM);
    return sum < 0 || limits_isa_has_type(refusal, post_ops->at[sum].dtype);
}

bool limits_isa_has_all_types(const struct refusal *refusal) {
    for (int i = 0; i < refusal->signature->count; i++) {
        if (!limits_isa_has_type(refusal, refusal->signature->at[i].dtype))
            return false;
    }
    return true;
}

bool limits_has_plain_quantization(const struct problem *problem) {
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        const struct quantization_entry *scale = &problem->scales.of[i];
        const struct quantization_entry *zero_point = &problem->zero_points.of[i];
        if (scale->groups[0] || zero_point->groups[0] ||
            !is_in(scale->dtype, TYPE(UNDEF) | TYPE(F32)) ||
            !is_in(zero_point->dtype, TYPE(UNDEF) | TYPE(S32)))
            return false;
    }
    return true;
}

bool limits_quantization_is_plain(const struct refusal *refusal) {
    return limits_has_plain_quantization(refusal->problem) ||
           UNSUPPORTED(refusal, "a %s %s takes only f32 scales and s32 zero points, without groups",
                       refusal->engine, refusal->problem->op->name);
}

bool limits_is_unquantized(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (problem_is_quantized(problem))
        return UNSUPPORTED(refusal, "%s takes no scales or zero points", problem->op->name);
    return true;
}

bool limits_has_whole_bytes(const struct refusal *refusal) {
    if (is_in(refusal->src, INT4 | FP4) || is_in(refusal->dst, INT4 | FP4))
        return UNSUPPORTED(refusal, "%s takes no 4-bit types", refusal->problem->op->name);
    return true;
}

bool limits_has_no_zero_points(const struct refusal *refusal) {
    if (!quantization_is_empty(&refusal->problem->zero_points))
        return UNSUPPORTED(refusal, "%s takes no zero points", refusal->problem->op->name);
    return true;
}

bool limits_eltwise_is_valid(const struct refusal *refusal, enum algorithm algorithm, float alpha,
                             float beta) {
    const enum algorithm forward = algorithm_forward(algorithm);
    if ((forward == ALG_CLIP || forward == ALG_CLIP_V2) && beta < alpha)
        return INVALID(refusal, "%s needs alpha <= beta", algorithm_name(algorithm));
    if ((algorithm == ALG_RELU_DST || algorithm == ALG_ELU_DST) && alpha < 0)
        return INVALID(refusal, "%s needs alpha >= 0", algorithm_name(algorithm));
    return true;
}

bool limits_control_is_refused(const struct refusal *refusal, const struct problem *control,
                               const char *reason) {
    struct outcome outcome = {.status = STATUS_UNIMPLEMENTED};
    if (refusal->takes_control(refusal->device, control, &outcome))
        return limits_isa_has_all_types(refusal) && UNSUPPORTED(refusal, "%s", reason);
    if (outcome.status == STATUS_SKIPPED)
        *refusal->outcome = outcome;
    return outcome.status != STATUS_SKIPPED;
}

bool limits_has_no_fp4(const struct refusal *refusal) {
    for (int i = 0; i < refusal->signature->count; i++) {
        if (is_in(refusal->signature->at[i].dtype, FP4))
            return UNSUPPORTED(refusal, "a CPU %s takes no 4-bit floats",
                               refusal->problem->op->name);
    }
    return true;
}

bool limits_types_are_among(const struct refusal *refusal, unsigned types) {
    const enum dtype odd = is_in(refusal->src, types) ? refusal->dst : refusal->src;
    return is_in(odd, types) ||
           UNSUPPORTED(refusal, "a %s %s takes no %s%s", refusal->engine,
                       refusal->problem->op->name, dtype_name(odd),
                       problem_is_forward(refusal->problem) ? "" : " in a backward pass");
}

bool limits_scales_are_common(const struct refusal *refusal) {
    if (mask_of(refusal, PORT_SCALE, QUANTIZED_SRC) > 0 ||
        mask_of(refusal, PORT_SCALE, QUANTIZED_DST) > 0)
        return UNSUPPORTED(refusal, "%s takes only common scales", refusal->problem->op->name);
    return limits_quantization_is_plain(refusal);
}

bool limits_has_no_sum_or_prelu(const struct refusal *refusal) {
    if (has_post_op(refusal, ALG_SUM) || has_post_op(refusal, ALG_PRELU))
        return UNSUPPORTED(refusal, "%s takes only eltwise and binary post-ops",
                           refusal->problem->op->name);
    return true;
}
