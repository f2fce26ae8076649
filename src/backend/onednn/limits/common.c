// The limits that hold on every engine: invalid problems, and what oneDNN's API refuses.
#include "backend/onednn/limits/refusal.h"
#include "ops/eltwise.h"
#include "ops/pool/pool.h"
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

bool limits_conv_zero_points_fit(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const int src_zero = mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_SRC);
    const int dst_zero = mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_DST);
    if ((src_zero > 0 && src_zero != 2) || (dst_zero > 0 && dst_zero != 2))
        return UNSUPPORTED(refusal, "a %s takes common or per_dim_1 zero points",
                           problem->op->name);
    return true;
}

bool limits_matmul_scales_fit(const struct refusal *refusal) {
    const int last = 1 << (refusal->problem->shapes[0].rank - 1);
    const int rows = last / 2;
    const int all = 2 * last - 1;
    const int src = mask_of(refusal, PORT_SCALE, QUANTIZED_SRC);
    const int dst = mask_of(refusal, PORT_SCALE, QUANTIZED_DST);
    const bool src_has_groups = refusal->problem->scales.of[QUANTIZED_SRC].groups[0];
    if (src == rows && (!dtype_is_int8(refusal->src) || refusal->device->minor_version < 13))
        return UNSUPPORTED(refusal, "src scales for each row need int8 src and oneDNN 3.13");
    if (src > 0 && src != rows &&
        !(src_has_groups && (src == last || src == last + rows || src == all)))
        return UNSUPPORTED(refusal,
                           "matmul's src scales are common, for each row, or in groups along K");
    if (dst > 0 && dst != last && dst != last + rows && dst != all)
        return UNSUPPORTED(refusal,
                           "matmul's dst scales are common, per_oc, per_ocic or per_tensor");
    return true;
}

bool limits_matmul_dst_zero_point_fits(const struct refusal *refusal) {
    const int64_t rank = refusal->problem->shapes[0].rank;
    const int dst = mask_of(refusal, PORT_ZERO_POINT, QUANTIZED_DST);
    if (dst > 0 && (rank != 2 || dst != 2))
        return UNSUPPORTED(refusal, "matmul's dst zero points are common, or per_oc in 2-D");
    return true;
}

bool limits_pool_is_valid(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &problem->window.axes[i];
        const int64_t reach = window_reach(axis);
        const int64_t end_padding = window_end_padding(axis, WINDOW_POOLING);
        if (axis->padding < 0 || end_padding + axis->stride < 0)
            return INVALID(
                refusal,
                "pooling cannot leave out more than a stride at the end, or anything at the start");
        if (pool_params(problem)->algorithm == POOLING_AVERAGE &&
            (axis->padding >= reach || end_padding >= reach || axis->dilation >= axis->input))
            return INVALID(refusal, "avg_np divides by zero where a window holds only padding");
    }
    if (has_post_op(refusal, ALG_SUM) || has_post_op(refusal, ALG_PRELU) ||
        has_post_op(refusal, ALG_DEPTHWISE))
        return UNSUPPORTED(refusal, "pool takes only eltwise and binary post-ops");
    if (!problem_is_forward(problem) && dtype_is_integer(refusal->src))
        return UNSUPPORTED(refusal, "pool has no integer gradients");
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

bool limits_eltwise_fits(const struct refusal *refusal) {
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

bool limits_binary_fits(const struct refusal *refusal) {
    if (!limits_has_no_zero_points(refusal))
        return false;
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        if (mask_of(refusal, PORT_SCALE, (enum quantized)i) > 0)
            return UNSUPPORTED(refusal, "binary takes only common scales");
    }
    if (has_post_op(refusal, ALG_PRELU) || has_post_op(refusal, ALG_DEPTHWISE))
        return UNSUPPORTED(refusal, "binary takes only eltwise, binary and sum post-ops");
    return !refusal->device->has_gpu_kernels || limits_has_whole_bytes(refusal);
}

bool limits_reorder_is_valid(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct post_ops *post_ops = &problem->post_ops;
    if (tag_is_any(&problem->tags[MAIN_SRC]) || tag_is_any(&problem->tags[MAIN_DST]))
        return INVALID(refusal, "a reorder needs both layouts, so neither tag can be any");
    if ((quantization_has(&problem->zero_points, QUANTIZED_SRC) &&
         !dtype_is_integer(refusal->src)) ||
        (quantization_has(&problem->zero_points, QUANTIZED_DST) && !dtype_is_integer(refusal->dst)))
        return INVALID(refusal, "a reorder takes zero points only for integer tensors");
    if (post_ops->count > 1 || (post_ops->count && post_ops->at[0].algorithm != ALG_SUM))
        return UNSUPPORTED(refusal, "a reorder takes one post-op, and only sum");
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
