// Pooling in oneDNN: its calls, and what it refuses.
#include "ops/pool/pool.h"
#include "backend/onednn/ops/adapter.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    static const dnnl_alg_kind_t algorithms[] = {dnnl_pooling_max, dnnl_pooling_avg_exclude_padding,
                                                 dnnl_pooling_avg_include_padding};
    const struct problem *problem = plan->problem;
    const bool forward = problem_is_forward(problem);
    const struct geometry at = adapter_geometry(problem);
    const struct usual_descriptors of = adapter_descriptors(plan);
    const dnnl_status_t status = LIBRARY_CALL(plan, pooling_forward_primitive_desc_create)(
        forward ? &plan->primitive_desc : &plan->hint, plan->device->engine,
        adapter_forward_kind(problem), algorithms[pool_params(problem)->algorithm], of.src, of.dst,
        at.strides, at.kernel, at.dilations, at.start_padding, at.end_padding,
        forward ? attributes : NULL);
    if (forward || status != dnnl_success)
        return status;
    return LIBRARY_CALL(plan, pooling_backward_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, algorithms[pool_params(problem)->algorithm],
        of.src, of.dst, at.strides, at.kernel, at.dilations, at.start_padding, at.end_padding,
        plan->hint, attributes);
}

static bool is_valid(const struct refusal *refusal) {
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

static bool fits_cpu(const struct refusal *refusal) {
    const unsigned both = 1U << refusal->src | 1U << refusal->dst;
    if (!is_valid(refusal))
        return false;
    if (!problem_is_forward(refusal->problem) && refusal->src != refusal->dst &&
        both & ~(TYPE(F32) | XF16))
        return UNSUPPORTED(refusal, "a CPU pool's gradient mixes only f32, bf16 and f16");
    return limits_is_unquantized(refusal) && limits_has_no_fp4(refusal) &&
           limits_isa_has_all_types(refusal);
}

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

static bool fits_gpu(const struct refusal *refusal) {
    return is_valid(refusal) && limits_is_unquantized(refusal) && limits_has_whole_bytes(refusal) &&
           pool_types_fit(refusal);
}

static void limit_arithmetic(const struct problem *problem, UNUSED const char *kernel,
                             struct arithmetic *arithmetic) {
    arithmetic->may_sum_in_bf16 = pool_params(problem)->algorithm != POOLING_MAX &&
                                  problem->dtypes[MAIN_SRC] == DTYPE_BF16 &&
                                  problem->dtypes[MAIN_DST] == DTYPE_BF16;
}

const struct adapter pool_adapter = {
    .op = "pool",
    .describe = describe,
    .fits_cpu = fits_cpu,
    .fits_gpu = fits_gpu,
    .limit_arithmetic = limit_arithmetic,
    .gradient_ignores_src = true,
};
