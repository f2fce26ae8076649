#include "backend/onednn/deviations/attribute_deviations.h"

#include <string.h>

#include "backend/onednn/tag_order.h"
#include "ops/softmax/softmax.h"

static bool stochastic_rounding_biased(const struct suspect *suspect) {
    return suspect->problem->rounding.stochastic &&
           strcmp(suspect->symptoms->diagnosis, "biased-rounding") == 0;
}

static bool sparse_weights_summed_in_f16(const struct suspect *suspect) {
    return argument_is_in_parts(signature_get(suspect->signature, PORT_WEI, 0)) &&
           suspect->dst->dtype == DTYPE_F16;
}

static bool sparse_run_time_columns(const struct suspect *suspect) {
    return argument_is_in_parts(suspect->src) && suspect->dst->runtime_mask & 2;
}

// Only the passes from the exact one on have rows that are masked whole.
static bool softmax_inf_as_zero_strided(const struct suspect *suspect) {
    const struct softmax_params *params = softmax_params(suspect->problem);
    const char *data = suspect->symptoms->data;
    if (params->algorithm != SOFTMAX_INF_AS_ZERO || !suspect->src ||
        (!problem_has_user_data(suspect->problem) &&
         (strcmp(data, "main") == 0 || strcmp(data, "mirrored") == 0)))
        return false;
    const struct tag_order order = tag_order_of(&suspect->src->tag, &suspect->src->shape);
    return order.count > 0 && order.loops[order.count - 1].axis != params->axis;
}

// The kernel counts the scales as the product of the leading sizes, whatever the mask.
static bool compensated_reorder_one_scale(const struct suspect *suspect) {
    bool varies = false;
    for (int i = 0; i < suspect->signature->count; i++) {
        const struct argument *scale = &suspect->signature->at[i];
        varies |= argument_is(scale, PORT_SCALE) && shape_count(&scale->shape) > 1;
    }
    return problem_has_compensation(suspect->problem) && varies && suspect->dst->shape.rank <= 3 &&
           suspect->dst->shape.dims[0] == 1 && !suspect->symptoms->has_more_wrong_outputs;
}

static bool reductions_with_src_zero_point(const struct suspect *suspect) {
    return quantization_has(&suspect->problem->reductions, QUANTIZED_SRC) &&
           quantization_has(&suspect->problem->zero_points, QUANTIZED_SRC);
}

static bool computed_scales_run_time_sizes(const struct suspect *suspect) {
    return problem_computes_scales(suspect->problem) && suspect->dst->runtime_mask;
}

// Whether a mask leaves out a dimension between two that it has.
static bool reorder_scale_mask_with_gap(const struct suspect *suspect) {
    bool has_gap = false;
    for (int i = 0; i < suspect->signature->count; i++) {
        const struct argument *scale = &suspect->signature->at[i];
        const int lowest = scale->mask & -scale->mask;
        has_gap |= argument_is(scale, PORT_SCALE) && (scale->mask + lowest) & scale->mask;
    }
    return has_gap && (tag_order_is_padded(suspect->dst) || tag_order_is_padded(suspect->src));
}

static const struct deviation deviations[] = {
    {"computed-scales-run-time-sizes", "matmul", "ref", "unwritten",
     computed_scales_run_time_sizes},
    {"reorder-scale-mask-with-gap", "reorder", "jit", MISREAD_OPERAND, reorder_scale_mask_with_gap},
    {"reductions-with-src-zero-point", "matmul", "ref_int8", "wrong",
     reductions_with_src_zero_point, 0, 13},
    {"compensated-reorder-one-scale", "reorder", "simple", "wrong mask-ignored",
     compensated_reorder_one_scale},
    {"stochastic-rounding-biased", NULL, "ref", "biased-rounding", stochastic_rounding_biased},
    {"sparse-weights-summed-in-f16", "matmul", "ref", "wrong", sparse_weights_summed_in_f16},
    {"sparse-run-time-columns", "matmul", "jit", "unwritten", sparse_run_time_columns},
    {"softmax-inf-as-zero-strided", "softmax", "jit", "wrong", softmax_inf_as_zero_strided},
};

const char *attribute_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
