#include "backend/onednn/deviations/edge_deviations.h"

#include <math.h>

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

static const struct deviation deviations[] = {
    {"s32-eltwise-not-saturated", "eltwise", "jit_int8", "conversion-overflow",
     s32_eltwise_not_saturated},
    {"bf16-reorder-not-saturated", NULL, "", "conversion-overflow", bf16_reorder_not_saturated},
};

const char *edge_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}
