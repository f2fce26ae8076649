// Reduction, sum, shuffle, prelu and resampling as plain f32 loops, with one bug each, or none.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

enum variant {
    RIGHT,
    LOSES_LAST,
    LOSES_FIRST,
    LOSES_MIDDLE,
    STARTS_FROM_ZERO,
    STARTS_FROM_A_GUESS,
    ADDS_IN_BF16,
    DIVIDES_BY_ONE_LESS,
    EPSILON_AFTER_ROOT,
    KEEPS_SIGNS,
    ROUNDS_HALVES_AWAY,
    SHARES_FIRST_SCALE,
    SCALES_IN_BF16,
    ROUNDS_EACH_SUM,
    GOES_BACK,
    LOSES_NAN,
    TAKES_MAXIMUM,
    ZERO_IS_POSITIVE,
    SUMS_POSITIVE_TOO,
    ALIGNS_CORNERS,
    LACKS_HALF,
    ROUNDS_TIES_DOWN,
    PADS_WITH_ZEROS,
    WEIGHTS_IN_BF16,
    OVERWRITES,
    MULTIPLIES_BY_RATIO,
};

static struct values read_argument(const struct call *call, int argument) {
    return wrapper_read(call, wrapper_memory(call, argument));
}

// An output of zeros.
static struct values start_output(const struct call *call, int argument) {
    const struct values values = read_argument(call, argument);
    memset(values.at, 0, (size_t)values.count * sizeof *values.at);
    return values;
}

static void finish_output(const struct call *call, int argument, struct values *values) {
    wrapper_write(call, wrapper_memory(call, argument), values);
    free(values->at);
}

static dnnl_alg_kind_t algorithm_of(const struct call *call) {
    dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_alg_kind, 0, &algorithm);
    return algorithm;
}

// The element of the small tensor that an element of the large one belongs to, and its place among
// all that do.
struct share {
    int64_t owner, place;
};

static struct share share_of(const struct values *large, const struct values *small,
                             int64_t index) {
    struct share share = {0};
    int64_t owners = 1;
    int64_t places = 1;
    for (int axis = large->rank - 1; axis >= 0; index /= large->dims[axis--]) {
        const bool is_shared = small->dims[axis] == 1;
        int64_t *stride = is_shared ? &places : &owners;
        *(is_shared ? &share.place : &share.owner) += index % large->dims[axis] * *stride;
        *stride *= large->dims[axis];
    }
    return share;
}

static bool is_lost(enum variant variant, int64_t place, int64_t count) {
    return (variant == LOSES_LAST && place == count - 1) ||
           (variant == LOSES_FIRST && place == 0) ||
           (variant == LOSES_MIDDLE && place == count / 2);
}

static float start_of(enum variant variant, dnnl_alg_kind_t algorithm) {
    const float most = variant == STARTS_FROM_ZERO      ? 0
                       : variant == STARTS_FROM_A_GUESS ? 1e9F
                                                        : INFINITY;
    return algorithm == dnnl_reduction_max   ? -most
           : algorithm == dnnl_reduction_min ? most
                                             : (float)(algorithm == dnnl_reduction_mul);
}

static float combine(enum variant variant, dnnl_alg_kind_t algorithm, float p, float total,
                     float x) {
    switch (algorithm) {
    case dnnl_reduction_max: return fmaxf(total, x);
    case dnnl_reduction_min: return fminf(total, x);
    case dnnl_reduction_mul: return total * x;
    case dnnl_reduction_norm_lp_sum: return total + powf(variant == KEEPS_SIGNS ? x : fabsf(x), p);
    default: return variant == ADDS_IN_BF16 ? wrapper_to_bf16(total + x) : total + x;
    }
}

// Of the norms it knows only norm_lp_sum.
static void reduction(const struct bug *bug, struct call *call) {
    const enum variant variant = (enum variant)bug->variant;
    const dnnl_alg_kind_t algorithm = algorithm_of(call);
    const struct values src = read_argument(call, DNNL_ARG_SRC);
    struct values dst = start_output(call, DNNL_ARG_DST);
    const int64_t count = src.count / dst.count;
    float p = 0;
    float epsilon = 0;
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_p_f32, 0, &p);
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_epsilon_f32, 0, &epsilon);
    for (int64_t i = 0; i < dst.count; i++)
        dst.at[i] = start_of(variant, algorithm);
    for (int64_t i = 0; i < src.count; i++) {
        const struct share share = share_of(&src, &dst, i);
        if (!is_lost(variant, share.place, count))
            dst.at[share.owner] = combine(variant, algorithm, p, dst.at[share.owner], src.at[i]);
    }
    for (float *y = dst.at; y < dst.at + dst.count; y++) {
        if (algorithm == dnnl_reduction_mean)
            *y /= (float)(count - (variant == DIVIDES_BY_ONE_LESS));
        if (algorithm == dnnl_reduction_norm_lp_sum)
            *y = variant == EPSILON_AFTER_ROOT ? powf(*y, 1 / p) + epsilon
                                               : powf(*y + epsilon, 1 / p);
        *y = variant == ROUNDS_HALVES_AWAY ? roundf(*y) : *y;
    }
    finish_output(call, DNNL_ARG_DST, &dst);
    free(src.at);
}

// oneDNN cannot be asked for the scales of a sum, so those of the last one are kept.
static float sum_scales[MOST_ARGUMENTS];

dnnl_status_t dnnl_sum_primitive_desc_create(dnnl_primitive_desc_t *sum_primitive_desc,
                                             dnnl_engine_t engine,
                                             const_dnnl_memory_desc_t dst_desc, int n,
                                             const float *scales,
                                             const_dnnl_memory_desc_t const *src_descs,
                                             const_dnnl_primitive_attr_t attr) {
    REAL(dnnl_sum_primitive_desc_create);
    if (n <= MOST_ARGUMENTS && !CALLED_BY_ONEDNN())
        memcpy(sum_scales, scales, (size_t)n * sizeof *scales);
    return real(sum_primitive_desc, engine, dst_desc, n, scales, src_descs, attr);
}

// The right one adds the inputs from the last to the first, unlike oneDNN.
static void sum(const struct bug *bug, struct call *call) {
    struct values dst = start_output(call, DNNL_ARG_DST);
    int count = 0;
    while (wrapper_memory(call, DNNL_ARG_MULTIPLE_SRC + count))
        count++;
    for (int turn = 0; turn < count; turn++) {
        const int input = bug->variant == RIGHT ? count - 1 - turn : turn;
        const struct values src = read_argument(call, DNNL_ARG_MULTIPLE_SRC + input);
        float scale = sum_scales[bug->variant == SHARES_FIRST_SCALE ? 0 : input];
        scale = bug->variant == SCALES_IN_BF16 ? wrapper_to_bf16(scale) : scale;
        for (int64_t i = 0; i < dst.count && !is_lost((enum variant)bug->variant, input, count);
             i++) {
            dst.at[i] += scale * src.at[i];
            dst.at[i] = bug->variant == ROUNDS_EACH_SUM ? nearbyintf(dst.at[i]) : dst.at[i];
        }
        free(src.at);
    }
    for (int64_t i = 0; bug->variant == ROUNDS_HALVES_AWAY && i < dst.count; i++)
        dst.at[i] = roundf(dst.at[i]);
    finish_output(call, DNNL_ARG_DST, &dst);
}

static void shuffle(const struct bug *bug, struct call *call) {
    const bool forward = wrapper_memory(call, DNNL_ARG_SRC);
    const struct values from = read_argument(call, forward ? DNNL_ARG_SRC : DNNL_ARG_DIFF_DST);
    struct values to = start_output(call, forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_SRC);
    int axis = 0;
    dnnl_dim_t group = 0;
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_axis_s32, 0, &axis);
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_group_size_s64, 0, &group);
    const int64_t length = from.dims[axis];
    int64_t stride = 1;
    while (++axis < from.rank)
        stride *= from.dims[axis];
    group = forward == (bug->variant == GOES_BACK) ? length / group : group;
    for (int64_t i = 0; i < from.count; i++) {
        const int64_t place = i / stride % length;
        const int64_t moved = place / group + place % group * (length / group);
        if (!is_lost((enum variant)bug->variant, moved, length))
            to.at[i + (moved - place) * stride] =
                bug->variant == LOSES_NAN && isnan(from.at[i]) ? 0 : from.at[i];
    }
    finish_output(call, forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_SRC, &to);
    free(from.at);
}

static void prelu(const struct bug *bug, struct call *call) {
    const enum variant variant = (enum variant)bug->variant;
    const struct values src = read_argument(call, DNNL_ARG_SRC);
    const struct values wei = read_argument(call, DNNL_ARG_WEIGHTS);
    const struct values incoming = read_argument(call, DNNL_ARG_DIFF_DST);
    struct values result = start_output(call, incoming.at ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST);
    struct values sums = start_output(call, DNNL_ARG_WEIGHTS);
    for (int64_t i = 0; i < src.count; i++) {
        const struct share share = share_of(&src, &wei, i);
        const float x = src.at[i];
        const float slope = wei.at[variant == SHARES_FIRST_SCALE ? 0 : share.owner];
        const float passed = incoming.at ? incoming.at[i] : x;
        const bool is_positive = variant == ZERO_IS_POSITIVE ? x >= 0 : x > 0;
        result.at[i] = variant == TAKES_MAXIMUM ? fmaxf(x, slope * x)
                       : is_positive            ? passed
                                                : slope * passed;
        float *total = &sums.at[share.owner];
        if ((!is_positive || variant == SUMS_POSITIVE_TOO) &&
            !is_lost(variant, share.place, src.count / wei.count))
            *total = combine(variant, dnnl_reduction_sum, 0, *total, x * passed);
    }
    finish_output(call, incoming.at ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST, &result);
    if (incoming.at)
        wrapper_write(call, wrapper_memory(call, DNNL_ARG_DIFF_WEIGHTS), &sums);
    free(sums.at);
    free(incoming.at);
    free(wei.at);
    free(src.at);
}

// One of the two elements of src that a position of dst lies between.
struct tap {
    int64_t place;
    float weight;
};

static struct tap tap_of(enum variant variant, bool is_linear, int64_t place, int64_t input,
                         int64_t output, int side) {
    const float o = (float)place;
    const float ratio = (float)input / (float)output;
    const float position = variant == ALIGNS_CORNERS ? o * (float)(input - 1) / (float)(output - 1)
                           : variant == LACKS_HALF   ? o * ratio
                           : variant == MULTIPLIES_BY_RATIO
                               ? (o + 0.5F) * ratio - 0.5F
                               : (o + 0.5F) * (float)input / (float)output - 0.5F;
    const int64_t at = (int64_t)floorf(position) + side;
    const int64_t inside = at < 0 ? 0 : at >= input ? input - 1 : at;
    float second = position - floorf(position);
    if (!is_linear)
        second = (float)(variant == ROUNDS_TIES_DOWN ? second > 0.5F : second >= 0.5F);
    second = variant == WEIGHTS_IN_BF16 ? wrapper_to_bf16(second) : second;
    return (struct tap){inside, variant == PADS_WITH_ZEROS && at != inside ? 0
                                : side                                     ? second
                                                                           : 1 - second};
}

// The element of src at one corner around an element of dst.
static struct tap corner_of(enum variant variant, bool is_linear, const struct values *src,
                            const struct values *dst, int64_t index, int corner) {
    struct tap all = {0, 1};
    int64_t stride = 1;
    for (int axis = dst->rank - 1; axis >= 2; axis--, corner /= 2) {
        const struct tap tap = tap_of(variant, is_linear, index % dst->dims[axis], src->dims[axis],
                                      dst->dims[axis], corner % 2);
        all = (struct tap){all.place + tap.place * stride, all.weight * tap.weight};
        stride *= src->dims[axis];
        index /= dst->dims[axis];
    }
    return (struct tap){all.place + index * stride, all.weight};
}

static void resampling(const struct bug *bug, struct call *call) {
    const bool forward = wrapper_memory(call, DNNL_ARG_SRC);
    const bool is_linear = algorithm_of(call) == dnnl_resampling_linear;
    const struct values from = read_argument(call, forward ? DNNL_ARG_SRC : DNNL_ARG_DIFF_DST);
    struct values to = start_output(call, forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_SRC);
    const struct values *dst = forward ? &to : &from;
    for (int64_t i = 0; i < dst->count - (bug->variant == LOSES_LAST); i++) {
        for (int corner = 0; corner < 1 << (dst->rank - 2); corner++) {
            const struct tap tap = corner_of((enum variant)bug->variant, is_linear,
                                             forward ? &from : &to, dst, i, corner);
            float *total = &to.at[forward ? i : tap.place];
            const float term = tap.weight * from.at[forward ? tap.place : i];
            if (tap.weight != 0)
                *total =
                    bug->variant == OVERWRITES || (forward && !is_linear) ? term : *total + term;
        }
    }
    finish_output(call, forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_SRC, &to);
    free(from.at);
}

const struct bug small_op_bugs[] = {
    {"reduction-right", reduction, .variant = RIGHT},
    {"reduction-loses-last", reduction, .variant = LOSES_LAST},
    {"reduction-loses-first", reduction, .variant = LOSES_FIRST},
    {"reduction-loses-middle", reduction, .variant = LOSES_MIDDLE},
    {"reduction-starts-from-zero", reduction, .variant = STARTS_FROM_ZERO},
    {"reduction-starts-from-a-guess", reduction, .variant = STARTS_FROM_A_GUESS},
    {"reduction-adds-in-bf16", reduction, .variant = ADDS_IN_BF16},
    {"reduction-divides-by-one-less", reduction, .variant = DIVIDES_BY_ONE_LESS},
    {"reduction-epsilon-after-root", reduction, .variant = EPSILON_AFTER_ROOT},
    {"reduction-keeps-signs", reduction, .variant = KEEPS_SIGNS},
    {"reduction-rounds-halves-away", reduction, .variant = ROUNDS_HALVES_AWAY},
    {"sum-right", sum, .variant = RIGHT},
    {"sum-loses-last", sum, .variant = LOSES_LAST},
    {"sum-shares-first-scale", sum, .variant = SHARES_FIRST_SCALE},
    {"sum-scales-in-bf16", sum, .variant = SCALES_IN_BF16},
    {"sum-rounds-each-sum", sum, .variant = ROUNDS_EACH_SUM},
    {"sum-rounds-halves-away", sum, .variant = ROUNDS_HALVES_AWAY},
    {"shuffle-right", shuffle, .variant = RIGHT},
    {"shuffle-goes-back", shuffle, .variant = GOES_BACK},
    {"shuffle-loses-last", shuffle, .variant = LOSES_LAST},
    {"shuffle-loses-nan", shuffle, .variant = LOSES_NAN},
    {"prelu-right", prelu, .variant = RIGHT},
    {"prelu-takes-maximum", prelu, .variant = TAKES_MAXIMUM},
    {"prelu-shares-first-scale", prelu, .variant = SHARES_FIRST_SCALE},
    {"prelu-zero-is-positive", prelu, .variant = ZERO_IS_POSITIVE},
    {"prelu-sums-positive-too", prelu, .variant = SUMS_POSITIVE_TOO},
    {"prelu-loses-last", prelu, .variant = LOSES_LAST},
    {"prelu-adds-in-bf16", prelu, .variant = ADDS_IN_BF16},
    {"resampling-right", resampling, .variant = RIGHT},
    {"resampling-multiplies-by-ratio", resampling, .variant = MULTIPLIES_BY_RATIO},
    {"resampling-aligns-corners", resampling, .variant = ALIGNS_CORNERS},
    {"resampling-lacks-half", resampling, .variant = LACKS_HALF},
    {"resampling-rounds-ties-down", resampling, .variant = ROUNDS_TIES_DOWN},
    {"resampling-pads-with-zeros", resampling, .variant = PADS_WITH_ZEROS},
    {"resampling-weights-in-bf16", resampling, .variant = WEIGHTS_IN_BF16},
    {"resampling-loses-last", resampling, .variant = LOSES_LAST},
    {"resampling-overwrites", resampling, .variant = OVERWRITES},
    {0},
};
