// The limits that several ops have on Intel GPUs.
#include "backend/onednn/limits/refusal.h"
#include "problem/op.h"

bool limits_gpu_rank_fits(const struct refusal *refusal) {
    if (refusal->problem->shapes[0].rank > GPU_MOST_DIMENSIONS)
        return UNSUPPORTED(refusal, "a GPU %s takes at most %d dimensions",
                           refusal->problem->op->name, GPU_MOST_DIMENSIONS);
    return true;
}

bool limits_gpu_sum_has_no_type(const struct refusal *refusal) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    const int sum = post_ops_find(post_ops, ALG_SUM);
    if (sum >= 0 && post_ops->at[sum].dtype)
        return UNSUPPORTED(refusal, "a GPU %s takes no data type for sum",
                           refusal->problem->op->name);
    return true;
}

bool limits_gpu_scales_are_on_device(const struct refusal *refusal) {
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        if (refusal->problem->scales.of[i].mask.policy == POLICY_HOST_SCALAR)
            return UNSUPPORTED(refusal, "a GPU %s takes no host scalar as a scale",
                               refusal->problem->op->name);
    }
    return true;
}

bool limits_gpu_post_ops_fit(const struct refusal *refusal) {
    if (has_post_op(refusal, ALG_DEPTHWISE))
        return UNSUPPORTED(refusal, "a GPU has no depthwise post-op");
    if (has_post_op(refusal, ALG_SELECT))
        return UNSUPPORTED(refusal, "a GPU has no select post-op");
    if (refusal->problem->post_ops.count &&
        (refusal->src == DTYPE_F64 || refusal->dst == DTYPE_F64))
        return UNSUPPORTED(refusal, "a GPU takes no post-ops with f64");
    return true;
}
