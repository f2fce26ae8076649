// The limits of pooling and reorder on CPUs.
#include "backend/onednn/refusal.h"

bool limits_cpu_pool_fits(const struct refusal *refusal) {
    if (!limits_pool_is_valid(refusal))
        return false;
    if (refusal->src != refusal->dst && !dtype_is_int8(refusal->src) &&
        !dtype_is_int8(refusal->dst))
        return UNSUPPORTED(refusal, "a CPU pool changes the data type only to or from int8");
    return limits_is_unquantized(refusal) && limits_has_whole_bytes(refusal);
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

bool limits_cpu_reorder_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const int src_scale = mask_of(refusal, ROLE_SCALE, QUANTIZED_SRC);
    const int dst_scale = mask_of(refusal, ROLE_SCALE, QUANTIZED_DST);
    if (!limits_reorder_is_valid(refusal))
        return false;
    if (dst_scale > 0 && problem->runtime_masks[0])
        return UNSUPPORTED(refusal, "with run-time dimensions, a reorder takes a common dst scale");
    if (src_scale > 0 && dst_scale > 0 && src_scale != dst_scale)
        return UNSUPPORTED(refusal, "a reorder's src and dst scales must vary along the same axes");
    return reorder_types_fit(refusal);
}
