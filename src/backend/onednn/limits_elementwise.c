// The limits of pooling, eltwise, binary and reorder on CPUs.
#include "backend/onednn/refusal.h"
#include "problem/driver.h"

static bool has_post_op(const struct refusal *refusal, enum algorithm algorithm) {
    return post_ops_find(&refusal->problem->post_ops, algorithm) >= 0;
}

static bool is_unquantized(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (problem_is_quantized(problem))
        return UNSUPPORTED(refusal, "%s takes no scales or zero points", problem->driver->name);
    return true;
}

static bool has_whole_bytes(const struct refusal *refusal) {
    if (is_in(refusal->src, INT4 | FP4) || is_in(refusal->dst, INT4 | FP4))
        return UNSUPPORTED(refusal, "%s takes no 4-bit types", refusal->problem->driver->name);
    return true;
}

bool limits_pool_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &problem->window.axes[i];
        const int64_t reach = window_reach(axis);
        const int64_t end_padding = window_end_padding(axis, WINDOW_POOLING);
        if (axis->padding < 0 || end_padding + axis->stride < 0)
            return INVALID(
                refusal,
                "pooling cannot leave out more than a stride at the end, or anything at the start");
        if (problem->pooling == POOLING_AVERAGE &&
            (axis->padding >= reach || end_padding >= reach || axis->dilation >= axis->input))
            return INVALID(refusal, "avg_np divides by zero where a window holds only padding");
    }
    if (has_post_op(refusal, ALG_SUM) || has_post_op(refusal, ALG_PRELU) ||
        has_post_op(refusal, ALG_DEPTHWISE))
        return UNSUPPORTED(refusal, "pool takes only eltwise and binary post-ops");
    if (!problem_is_forward(problem) && dtype_is_integer(refusal->src))
        return UNSUPPORTED(refusal, "pool has no integer gradients");
    if (refusal->src != refusal->dst && !dtype_is_int8(refusal->src) &&
        !dtype_is_int8(refusal->dst))
        return UNSUPPORTED(refusal, "a CPU pool changes the data type only to or from int8");
    return is_unquantized(refusal) && has_whole_bytes(refusal);
}

bool limits_eltwise_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const enum algorithm algorithm = problem->algorithm;
    if (algorithm == ALG_ROUND && (refusal->src != DTYPE_F32 || !problem_is_forward(problem)))
        return INVALID(refusal, "round is for f32 only, and has no gradient");
    if (dtype_is_integer(refusal->src) && algorithm != ALG_RELU && algorithm != ALG_LINEAR &&
        algorithm != ALG_CLIP)
        return INVALID(refusal, "integers have only relu, linear and clip");
    if (!problem_is_forward(problem) && dtype_is_integer(refusal->src))
        return UNSUPPORTED(refusal, "eltwise has no integer gradients");
    if (refusal->src != refusal->dst)
        return UNSUPPORTED(refusal, "a CPU eltwise has one data type for src and dst");
    for (int i = 0; i < problem->post_ops.count; i++) {
        if (!algorithm_is_binary(problem->post_ops.at[i].algorithm))
            return UNSUPPORTED(refusal, "eltwise takes only binary post-ops");
    }
    return limits_eltwise_is_valid(refusal, algorithm, problem->alpha, problem->beta) &&
           is_unquantized(refusal) && has_whole_bytes(refusal);
}

bool limits_binary_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (!quantization_is_empty(&problem->zero_points))
        return UNSUPPORTED(refusal, "binary takes no zero points");
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        if (mask_of(refusal, ROLE_SCALE, (enum quantized)i) > 0)
            return UNSUPPORTED(refusal, "binary takes only common scales");
    }
    if (has_post_op(refusal, ALG_PRELU) || has_post_op(refusal, ALG_DEPTHWISE))
        return UNSUPPORTED(refusal, "binary takes only eltwise, binary and sum post-ops");
    return has_whole_bytes(refusal);
}

static bool reorder_types_fit(const struct refusal *refusal) {
    const unsigned both = 1U << refusal->src | 1U << refusal->dst;
    if (both & (INT4 | FP4))
        return UNSUPPORTED(refusal,
                           "a CPU reorder has few kernels for 4-bit types, and none for this case");
    if ((both & TYPE(S32) && both & (TYPE(BF16) | TYPE(F16) | FP8)) ||
        (both & FP8 && both & INT8) || (both & TYPE(F16) && both & TYPE(BF16)) || both == FP8)
        return UNSUPPORTED(refusal, "a CPU reorder has no general kernel from %s to %s",
                           dtype_name(refusal->src), dtype_name(refusal->dst));
    return true;
}

bool limits_reorder_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct post_ops *post_ops = &problem->post_ops;
    const int src_scale = mask_of(refusal, ROLE_SCALE, QUANTIZED_SRC);
    const int dst_scale = mask_of(refusal, ROLE_SCALE, QUANTIZED_DST);
    if (tag_is_any(&problem->tags[MAIN_SRC]) || tag_is_any(&problem->tags[MAIN_DST]))
        return INVALID(refusal, "a reorder needs both layouts, so neither tag can be any");
    if ((quantization_has(&problem->zero_points, QUANTIZED_SRC) &&
         !dtype_is_integer(refusal->src)) ||
        (quantization_has(&problem->zero_points, QUANTIZED_DST) && !dtype_is_integer(refusal->dst)))
        return INVALID(refusal, "a reorder takes zero points only for integer tensors");
    if (post_ops->count > 1 || (post_ops->count && post_ops->at[0].algorithm != ALG_SUM))
        return UNSUPPORTED(refusal, "a reorder takes one post-op, and only sum");
    if (dst_scale > 0 && problem->runtime_masks[0])
        return UNSUPPORTED(refusal, "with run-time dimensions, a reorder takes a common dst scale");
    if (src_scale > 0 && dst_scale > 0 && src_scale != dst_scale)
        return UNSUPPORTED(refusal, "a reorder's src and dst scales must vary along the same axes");
    return reorder_types_fit(refusal);
}
