// Bugs that only rare values show.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

enum rule {
    TANH_BY_EXPONENTIALS,
    EXP_CLAMPED,
    EXP_NEVER_ZERO,
    CUT_OVER_TOO_EARLY,
    SMALL_INPUTS_ZERO,
    NAN_TO_ZERO,
    INFINITY_CLAMPED,
    ZERO_ADDED,
    SUBNORMALS_FLUSHED,
    HUGE_TO_MINIMUM,
    TIES_UPWARD,
};

static uint32_t bits_of(float x) {
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

// `x` is what enters the function or the conversion, and `y` the right result.
static float misjudge(enum rule rule, float x, float y) {
    switch (rule) {
    case TANH_BY_EXPONENTIALS: return isinf(expf(2 * x)) ? NAN : y;
    case EXP_CLAMPED: return x > 88.4F && x < 88.8F ? expf(88.4F) : y;
    case EXP_NEVER_ZERO: return x < -150 ? 1e-30F : y;
    case CUT_OVER_TOO_EARLY: return x > 8 && x < 12 ? x : y;
    case SMALL_INPUTS_ZERO: return fabsf(x) < 1e-8F && fabsf(x) >= FLT_MIN ? 0 : y;
    case NAN_TO_ZERO: return isnan(x) ? 0 : y;
    case INFINITY_CLAMPED: return isinf(x) ? copysignf(FLT_MAX, y) : y;
    case ZERO_ADDED: return y == 0 ? 0 : y;
    case SUBNORMALS_FLUSHED: return fabsf(y) < FLT_MIN ? copysignf(0, y) : y;
    case HUGE_TO_MINIMUM: return x >= 0x1p31F ? -128 : y;
    default: return (bits_of(x) & 0xFFFF) == 0x8000 && isnormal(x) ? x * (1 + 0x1p-9F) : y;
    }
}

// Without an argument, `x` is the result of a product before its post-ops.
static void misjudge_values(const struct bug *bug, struct call *call) {
    const struct values x = bug->argument ? wrapper_read(call, wrapper_memory(call, bug->argument))
                                          : wrapper_raw_result(call);
    wrapper_execute(call);
    const struct values y = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    for (int64_t i = 0; i < y.count; i++)
        y.at[i] = misjudge((enum rule)bug->variant, x.at[i], y.at[i]);
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &y);
    free(x.at);
    free(y.at);
}

// Rounds f32 to bf16 by adding to its bits, which carries out of a full payload. Both are dense.
static void round_bits(const struct bug *bug, struct call *call) {
    size_t size = 0;
    const unsigned char *src = wrapper_bytes(call, bug->argument, &size);
    unsigned char *dst = wrapper_bytes(call, DNNL_ARG_DST, &(size_t){0});
    for (size_t i = 0; i < size / 4; i++) {
        uint32_t bits = 0;
        memcpy(&bits, src + 4 * i, sizeof bits);
        const uint16_t half = (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
        memcpy(dst + 2 * i, &half, sizeof half);
    }
}

// Gives the greatest f16 for a finite value that overflows. dst is dense.
static void saturate_f16(const struct bug *bug, struct call *call) {
    const struct values src = wrapper_read(call, wrapper_memory(call, bug->argument));
    uint16_t *dst = (uint16_t *)wrapper_bytes(call, DNNL_ARG_DST, &(size_t){0});
    wrapper_execute(call);
    for (int64_t i = 0; i < src.count; i++)
        dst[i] = (uint16_t)(dst[i] - (isfinite(src.at[i]) && (dst[i] & 0x7FFF) == 0x7C00));
    free(src.at);
}

static void flush_input(const struct bug *bug, struct call *call) {
    const struct values values = wrapper_read(call, wrapper_memory(call, bug->argument));
    for (int64_t i = 0; i < values.count; i++)
        values.at[i] = misjudge(SUBNORMALS_FLUSHED, 0, values.at[i]);
    wrapper_replace(call, bug->argument, &values);
    wrapper_execute(call);
    free(values.at);
}

const struct bug value_bugs[] = {
    {"tanh-overflows", misjudge_values, DNNL_ARG_SRC, TANH_BY_EXPONENTIALS},
    {"tanh-post-op-overflows", misjudge_values, 0, TANH_BY_EXPONENTIALS},
    {"exp-clamped", misjudge_values, DNNL_ARG_SRC, EXP_CLAMPED},
    {"exp-post-op-clamped", misjudge_values, 0, EXP_CLAMPED},
    {"exp-never-zero", misjudge_values, DNNL_ARG_SRC, EXP_NEVER_ZERO},
    {"post-op-cut-over-early", misjudge_values, 0, CUT_OVER_TOO_EARLY},
    {"small-inputs-zero", misjudge_values, DNNL_ARG_SRC, SMALL_INPUTS_ZERO},
    {"nan-to-zero", misjudge_values, DNNL_ARG_SRC, NAN_TO_ZERO},
    {"nan-payload-carries", round_bits, DNNL_ARG_SRC},
    {"infinity-clamped", misjudge_values, DNNL_ARG_SRC, INFINITY_CLAMPED},
    {"zero-added", misjudge_values, DNNL_ARG_SRC, ZERO_ADDED},
    {"subnormals-flushed", misjudge_values, DNNL_ARG_SRC, SUBNORMALS_FLUSHED},
    {"second-input-flushed", flush_input, DNNL_ARG_SRC_1},
    {"f16-overflow-saturated", saturate_f16, DNNL_ARG_SRC},
    {"huge-to-minimum", misjudge_values, 0, HUGE_TO_MINIMUM},
    {"bf16-ties-upward", misjudge_values, DNNL_ARG_SRC, TIES_UPWARD},
    {"bf16-product-ties-upward", misjudge_values, 0, TIES_UPWARD},
    {NULL},
};
