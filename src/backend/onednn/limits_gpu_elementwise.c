// The limits of pooling, eltwise, binary and reorder on Intel GPUs.
#include "backend/onednn/limits/refusal.h"
#include "ops/reorder.h"

static bool pool_types_fit(const struct refusal *refusal) {
    const unsigned both = 1U << refusal->src | 1U << refusal->dst;
    const bool keeps_type = refusal->src == refusal->dst;
    if (both & FP8)
        return UNSUPPORTED(refusal, "a GPU pool takes no 8-bit floats");
    if (!keeps_type && (!(both & INT8) || both & ~(INT8 | TYPE(F32) | TYPE(F16))))
        return UNSUPPORTED(refusal, "a GPU pool changes the data type only between int8 and "
                                    "int8, f32 or f16");
    if ((!keeps_type || dtype_is_integer(refusal->src)) && refusal->problem->direction != FWD_I)
        return UNSUPPORTED(refusal, "a GPU pool needs --dir=FWD_I for integers");
    return true;
}

bool limits_gpu_pool_fits(const struct refusal *refusal) {
    return limits_pool_is_valid(refusal) && limits_is_unquantized(refusal) &&
           limits_has_whole_bytes(refusal) && pool_types_fit(refusal);
}

bool limits_gpu_eltwise_fits(const struct refusal *refusal) {
    if (!limits_eltwise_fits(refusal))
        return false;
    if (!problem_is_forward(refusal->problem) && is_in(refusal->src, FP8))
        return UNSUPPORTED(refusal, "a GPU eltwise has no gradients for 8-bit floats");
    return limits_gpu_rank_fits(refusal);
}

bool limits_gpu_binary_fits(const struct refusal *refusal) {
    enum { FREELY_MIXED = TYPE(F32) | TYPE(F16) | TYPE(S32) | INT8 };
    // The second column is src1.
    static const struct combination types[] = {
        {FREELY_MIXED, FREELY_MIXED, FREELY_MIXED},
        {TYPE(BF16), TYPE(BF16), TYPE(BF16) | TYPE(F32) | TYPE(U8)},
        {TYPE(F32), TYPE(BF16), TYPE(BF16) | TYPE(F32)},
        {TYPE(BF16), TYPE(F32), TYPE(BF16)},
        {0},
    };
    if (!limits_binary_fits(refusal) || !limits_types_combine(refusal, types))
        return false;
    if (refusal->src == DTYPE_BF16 && refusal->dst == DTYPE_U8 && refusal->problem->post_ops.count)
        return UNSUPPORTED(refusal, "a GPU binary from bf16 to u8 takes no post-ops");
    return limits_gpu_rank_fits(refusal) && limits_gpu_scales_are_on_device(refusal) &&
           limits_gpu_sum_has_no_type(refusal);
}

bool limits_gpu_reorder_fits(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    if (!limits_reorder_is_valid(refusal))
        return false;
    if (reorder_params(problem)->runtime_mask)
        return UNSUPPORTED(refusal, "a GPU reorder takes no run-time dimensions");
    if (is_in(refusal->src, INT4) && !quantization_is_empty(&problem->scales) &&
        mask_of(refusal, PORT_SCALE, QUANTIZED_SRC) <= 0)
        return UNSUPPORTED(refusal, "a reorder from int4 with scales needs src scales that vary");
    if ((is_in(refusal->src, INT4) || is_in(refusal->dst, INT4)) && problem->post_ops.count)
        return UNSUPPORTED(refusal, "only some GPU reorders take sum with int4, and none of them "
                                    "takes this case");
    return limits_gpu_rank_fits(refusal) && limits_gpu_sum_has_no_type(refusal);
}
