// Reduction in oneDNN: its call, and what it refuses.
#include "ops/reduction/reduction.h"

#include <math.h>

#include "backend/onednn/limits/small_ops.h"
#include "backend/onednn/ops/adapter.h"

static dnnl_status_t describe(struct plan *plan, const_dnnl_primitive_attr_t attributes) {
    static const dnnl_alg_kind_t algorithms[REDUCTION_COUNT] = {
        [REDUCTION_MAX] = dnnl_reduction_max,
        [REDUCTION_MIN] = dnnl_reduction_min,
        [REDUCTION_SUM] = dnnl_reduction_sum,
        [REDUCTION_MUL] = dnnl_reduction_mul,
        [REDUCTION_MEAN] = dnnl_reduction_mean,
        [REDUCTION_NORM_MAX] = dnnl_reduction_norm_lp_max,
        [REDUCTION_NORM_SUM] = dnnl_reduction_norm_lp_sum,
        [REDUCTION_POWER_MAX] = dnnl_reduction_norm_lp_power_p_max,
        [REDUCTION_POWER_SUM] = dnnl_reduction_norm_lp_power_p_sum,
    };
    const struct reduction_params *params = reduction_params(plan->problem);
    const struct usual_descriptors of = adapter_descriptors(plan);
    return LIBRARY_CALL(plan, reduction_primitive_desc_create)(
        &plan->primitive_desc, plan->device->engine, algorithms[params->algorithm], of.src, of.dst,
        params->p, params->epsilon, attributes);
}

static bool fits_any_engine(const struct refusal *refusal) {
    const struct problem *problem = refusal->problem;
    const struct reduction_params *params = reduction_params(problem);
    if (shape_equal(&problem->shapes[0], &problem->shapes[1]))
        return INVALID(refusal, "src and dst have one shape, so there is nothing to reduce");
    if (reduction_has_powers(params) && (params->p < 1 || isinf(params->p)))
        return INVALID(refusal, "a norm needs a finite --p of at least 1");
    if (reduction_has_powers(params) && !is_in(refusal->src, TYPE(F32) | XF16))
        return INVALID(refusal, "a norm needs src in f32, bf16 or f16");
    return limits_has_source_layout(refusal) && limits_is_unquantized(refusal) &&
           limits_post_ops_are_plain(refusal);
}

const struct adapter reduction_adapter = {
    .op = "reduction",
    .describe = describe,
    .fits_any_engine = fits_any_engine,
    .fits_cpu = limits_small_op_fits_cpu,
    .fits_gpu = limits_small_op_fits_gpu,
};
