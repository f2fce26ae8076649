#include "backend/onednn/deviations/edge_deviations.h"

#include "backend/onednn/deviations/symptoms.h"
#include "base/memory.h"

static bool s32_eltwise_not_saturated(const struct suspect *suspect) {
    return suspect->dst->dtype == DTYPE_S32;
}

static bool bf16_reorder_not_saturated(const struct suspect *suspect) {
    return (suspect_is_op(suspect, "reorder") || suspect_is_op(suspect, "concat")) &&
           !dtype_is_integer(suspect->src->dtype) && suspect->src->dtype != DTYPE_F32 &&
           dtype_is_int8(suspect->dst->dtype) && symptoms_isa_has_avx512(suspect->symptoms);
}

static bool is_over_read_of(const struct suspect *suspect, const char *prefix) {
    return suspect->symptoms->wrong_count == 0 && suspect->symptoms->tensor &&
           text_starts_with(suspect->symptoms->tensor, prefix);
}

static bool sse41_needs_alignment(const struct suspect *suspect) {
    return suspect->symptoms->status == STATUS_CRASHED &&
           (quantization_has(&suspect->problem->zero_points, QUANTIZED_SRC) ||
            post_ops_find(&suspect->problem->post_ops, ALG_SUM) >= 0);
}

// The kernel moves a vector back from the end of the buffer, which is then too short for two.
static bool tiny_int8_pool_over_read(const struct suspect *suspect) {
    enum { TWO_VECTORS = 64 };
    return (is_over_read_of(suspect, "src") && shape_count(&suspect->src->shape) < TWO_VECTORS) ||
           (is_over_read_of(suspect, "dst") && shape_count(&suspect->dst->shape) < TWO_VECTORS);
}

static bool strided_deconv_operand_over_read(const struct suspect *suspect) {
    const struct window_axis *x = &suspect->problem->window.axes[SPATIAL_AXES - 1];
    return is_over_read_of(suspect, "post_op") && x->stride > 1;
}

static const struct deviation deviations[] = {
    {"sse41-needs-alignment", NULL, "sse41", "needs-alignment", sse41_needs_alignment},
    {"tiny-int8-pool-over-read", "pool", "jit_int", "over-read", tiny_int8_pool_over_read},
    {"strided-deconv-operand-over-read", "deconv", "brgconv_strided", "over-read",
     strided_deconv_operand_over_read},
    {"s32-eltwise-not-saturated", "eltwise", "jit_int8", "conversion-overflow",
     s32_eltwise_not_saturated},
    {"bf16-reorder-not-saturated", NULL, "", "conversion-overflow infinity-lost",
     bf16_reorder_not_saturated},
};

const char *edge_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
