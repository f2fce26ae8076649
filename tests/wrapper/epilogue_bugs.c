// Bugs between the accumulator and dst. The wrapper takes the raw f32 result from oneDNN, and does
// the rest itself: sum and relu post-ops, the dst scale and zero point, and the conversion.
#include <math.h>
#include <stdlib.h>

#include "wrapper.h"

enum mistake {
    NO_MISTAKE,
    SATURATED_BEFORE_DST_SCALE,
    SATURATED_BEFORE_SUM,
    WRAPPED,
    TRUNCATED,
    TIES_AWAY,
    ACCUMULATOR_BF16,
    POST_OPS_REVERSED,
    ZERO_POINT_BEFORE_SCALE,
    PAIRS_SATURATED,
    ZERO_POINT_ON_PADDING,
};

struct epilogue {
    enum mistake mistake;
    const_dnnl_post_ops_t post_ops;
    float scale, zero_point, lowest, highest;
};

static float single_value(const struct call *call, int argument, float otherwise) {
    const struct values values = wrapper_read(call, wrapper_memory(call, argument));
    const float value = values.count ? values.at[0] : otherwise;
    free(values.at);
    return value;
}

static float saturate(const struct epilogue *epilogue, float x) {
    return fminf(fmaxf(x, epilogue->lowest), epilogue->highest);
}

static float apply_post_ops(const struct epilogue *epilogue, float x, float old) {
    const int count = dnnl_post_ops_len(epilogue->post_ops);
    for (int step = 0; step < count; step++) {
        const int index = epilogue->mistake == POST_OPS_REVERSED ? count - 1 - step : step;
        if (dnnl_post_ops_get_kind(epilogue->post_ops, index) != dnnl_sum) {
            x = fmaxf(x, 0);
            continue;
        }
        float scale = 0;
        int32_t zero_point = 0;
        dnnl_data_type_t type = dnnl_data_type_undef;
        dnnl_post_ops_get_params_sum(epilogue->post_ops, index, &scale, &zero_point, &type);
        if (epilogue->mistake == SATURATED_BEFORE_SUM)
            x = nearbyintf(saturate(epilogue, x));
        x += scale * (old - (float)zero_point);
    }
    return x;
}

static float finish(const struct epilogue *epilogue, float x, float old) {
    x = apply_post_ops(epilogue, epilogue->mistake == ACCUMULATOR_BF16 ? wrapper_to_bf16(x) : x,
                       old);
    if (epilogue->mistake == SATURATED_BEFORE_DST_SCALE)
        x = nearbyintf(saturate(epilogue, x));
    x = epilogue->mistake == ZERO_POINT_BEFORE_SCALE ? (x + epilogue->zero_point) / epilogue->scale
                                                     : x / epilogue->scale + epilogue->zero_point;
    switch (epilogue->mistake) {
    case WRAPPED: return nearbyintf(x) - 256 * floorf((nearbyintf(x) - epilogue->lowest) / 256);
    case TRUNCATED: return truncf(x);
    case TIES_AWAY: return roundf(x);
    default: return x;
    }
}

// For a 2-D matmul with u8 src, an even K, and no scales or bias. It starts from zero, because
// without VNNI the real sums have saturated already.
static void saturate_pairs(const struct values *src, const struct values *wei,
                           struct values *sums) {
    const int64_t depth = src->dims[1];
    const int64_t columns = wei->dims[1];
    for (int64_t i = 0; i < sums->count; i++) {
        const float *row = src->at + i / columns * depth;
        const float *column = wei->at + i % columns;
        sums->at[i] = 0;
        for (int64_t k = 0; k + 1 < depth; k += 2) {
            const float pair =
                row[k] * column[k * columns] + row[k + 1] * column[(k + 1) * columns];
            sums->at[i] += fminf(fmaxf(pair, INT16_MIN), INT16_MAX);
        }
    }
}

// For a 2-D convolution with a 3x3 kernel, padding 1, no stride, no groups and no scales.
static void count_padding(const struct values *wei, float zero_point, struct values *sums) {
    const int64_t height = sums->dims[2];
    const int64_t width = sums->dims[3];
    const int64_t terms = wei->dims[1] * 9;
    for (int64_t i = 0; i < sums->count; i++) {
        const float *weights = wei->at + i / (height * width) % sums->dims[1] * terms;
        for (int64_t term = 0; term < terms; term++) {
            const int64_t y = i / width % height + term / 3 % 3 - 1;
            const int64_t x = i % width + term % 3 - 1;
            if (y < 0 || y >= height || x < 0 || x >= width)
                sums->at[i] -= zero_point * weights[term];
        }
    }
}

static void spoil_sums(enum mistake mistake, const struct call *call, struct values *sums) {
    const struct values src = wrapper_read(call, wrapper_memory(call, DNNL_ARG_SRC));
    const struct values wei = wrapper_read(call, wrapper_memory(call, DNNL_ARG_WEIGHTS));
    if (mistake == PAIRS_SATURATED)
        saturate_pairs(&src, &wei, sums);
    else
        count_padding(&wei, single_value(call, DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, 0), sums);
    free(src.at);
    free(wei.at);
}

static void emulate(const struct bug *bug, struct call *call) {
    struct values dst = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    struct values sums = wrapper_raw_result(call);
    struct epilogue epilogue = {
        .mistake = (enum mistake)bug->variant,
        .scale = single_value(call, DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST, 1),
        .zero_point = single_value(call, DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_DST, 0),
        .lowest = dst.type == dnnl_u8 ? 0 : -128,
        .highest = dst.type == dnnl_u8 ? 255 : 127,
    };
    if (dst.type == dnnl_f32 && epilogue.mistake <= TIES_AWAY)
        epilogue.mistake = NO_MISTAKE;
    const_dnnl_primitive_attr_t attributes = NULL;
    dnnl_primitive_desc_get_attr(call->primitive_desc, &attributes);
    dnnl_primitive_attr_get_post_ops(attributes, &epilogue.post_ops);
    if (epilogue.mistake == PAIRS_SATURATED || epilogue.mistake == ZERO_POINT_ON_PADDING)
        spoil_sums(epilogue.mistake, call, &sums);
    for (int64_t i = 0; i < dst.count; i++)
        dst.at[i] = finish(&epilogue, sums.at[i], dst.at[i]);
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &dst);
    free(dst.at);
    free(sums.at);
}

const struct bug epilogue_bugs[] = {
    {"right-epilogue", emulate, 0, NO_MISTAKE},
    {"saturated-before-dst-scale", emulate, 0, SATURATED_BEFORE_DST_SCALE},
    {"saturated-before-sum", emulate, 0, SATURATED_BEFORE_SUM},
    {"wrapped", emulate, 0, WRAPPED},
    {"truncated", emulate, 0, TRUNCATED},
    {"ties-away", emulate, 0, TIES_AWAY},
    {"accumulator-bf16", emulate, 0, ACCUMULATOR_BF16},
    {"post-ops-reversed", emulate, 0, POST_OPS_REVERSED},
    {"zero-point-before-scale", emulate, 0, ZERO_POINT_BEFORE_SCALE},
    {"pairs-saturated", emulate, 0, PAIRS_SATURATED},
    {"zero-point-on-padding", emulate, 0, ZERO_POINT_ON_PADDING},
    {NULL},
};
