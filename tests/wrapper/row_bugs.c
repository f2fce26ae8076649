// Softmax and the normalisations as plain f32 loops over the last axis, with one bug each, or none.
// They run on any CPU in bf16 too, since oneDNN is only asked to describe them, and that in f32.
#include <math.h>
#include <stdlib.h>

#include "wrapper.h"

enum variant {
    RIGHT,
    MAXIMUM_KEPT,
    MAXIMUM_WITHOUT_TAIL,
    MAXIMUM_FROM_A_GUESS,
    DIFFERENCES_CLAMPED,
    LOGARITHM_OF_RESULT,
    THROUGH_LOGSUMEXP,
    LAST_NOT_SUMMED,
    DIFFERENCES_IN_BF16,
    EXPONENTIALS_IN_BF16,
    EPSILON_OUTSIDE,
    EPSILON_TENTH,
    DIVIDED_BY_ONE_LESS,
    ONE_PASS,
    WELFORD,
    LAST_NOT_SQUARED,
    STATISTICS_IGNORED,
    VARIANCE_STORED_AS_DEVIATION,
};

static dnnl_memory_desc_t in_f32(const_dnnl_memory_desc_t descriptor) {
    const dnnl_dims_t *dims = NULL;
    int rank = 0;
    dnnl_memory_desc_t result = NULL;
    dnnl_memory_desc_query(descriptor, dnnl_query_dims, &dims);
    dnnl_memory_desc_query(descriptor, dnnl_query_ndims_s32, &rank);
    dnnl_memory_desc_create_with_strides(&result, rank, *dims, dnnl_f32, NULL);
    return result;
}

dnnl_status_t dnnl_softmax_forward_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    dnnl_alg_kind_t alg_kind, const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc,
    int softmax_axis, const_dnnl_primitive_attr_t attr) {
    REAL(dnnl_softmax_forward_primitive_desc_create);
    if (!wrapper_bug_starts_with("softmax-"))
        return real(primitive_desc, engine, prop_kind, alg_kind, src_desc, dst_desc, softmax_axis,
                    attr);
    dnnl_memory_desc_t data = in_f32(src_desc);
    const dnnl_status_t status =
        real(primitive_desc, engine, prop_kind, alg_kind, data, data, softmax_axis, attr);
    dnnl_memory_desc_destroy(data);
    return status;
}

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc,
    const_dnnl_memory_desc_t stat_desc, float epsilon, unsigned flags,
    const_dnnl_primitive_attr_t attr) {
    REAL(dnnl_layer_normalization_forward_primitive_desc_create);
    if (!wrapper_bug_starts_with("norm-"))
        return real(primitive_desc, engine, prop_kind, src_desc, dst_desc, stat_desc, epsilon,
                    flags, attr);
    dnnl_memory_desc_t data = in_f32(src_desc);
    const dnnl_status_t status =
        real(primitive_desc, engine, prop_kind, data, data, stat_desc, epsilon, flags, attr);
    dnnl_memory_desc_destroy(data);
    return status;
}

static float maximum_of(enum variant variant, int64_t length, const float *row) {
    float maximum = variant == MAXIMUM_FROM_A_GUESS ? -1e4F : -INFINITY;
    for (int64_t i = 0; i < (variant == MAXIMUM_WITHOUT_TAIL ? length / 8 * 8 : length); i++)
        maximum = fmaxf(maximum, row[i]);
    return variant == MAXIMUM_KEPT ? 0 : maximum;
}

static float difference_of(enum variant variant, float x, float maximum) {
    return variant == DIFFERENCES_IN_BF16                  ? wrapper_to_bf16(x - maximum)
           : variant == DIFFERENCES_CLAMPED && isfinite(x) ? fmaxf(x - maximum, -20)
                                                           : x - maximum;
}

static float power_of(enum variant variant, float difference) {
    return variant == EXPONENTIALS_IN_BF16 ? wrapper_to_bf16(expf(difference)) : expf(difference);
}

static void softmax_row(enum variant variant, bool is_log, int64_t length, float *row) {
    const float maximum = maximum_of(variant, length, row);
    float sum = 0;
    for (int64_t i = 0; i < length - (variant == LAST_NOT_SUMMED); i++)
        sum += power_of(variant, difference_of(variant, row[i], maximum));
    const float log_sum = logf(sum);
    for (int64_t i = 0; i < length; i++) {
        const float difference = difference_of(variant, row[i], maximum);
        if (variant == THROUGH_LOGSUMEXP)
            row[i] = is_log ? row[i] - (maximum + log_sum) : expf(row[i] - (maximum + log_sum));
        else if (is_log)
            row[i] = variant == LOGARITHM_OF_RESULT ? logf(expf(difference) / sum)
                                                    : difference - log_sum;
        else
            row[i] = power_of(variant, difference) / sum;
    }
}

static void softmax(const struct bug *bug, struct call *call) {
    struct values data = wrapper_read(call, wrapper_memory(call, DNNL_ARG_SRC));
    const int64_t length = data.dims[data.rank - 1];
    dnnl_alg_kind_t algorithm = dnnl_softmax_accurate;
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_alg_kind, 0, &algorithm);
    for (float *row = data.at; row < data.at + data.count; row += length)
        softmax_row((enum variant)bug->variant, algorithm == dnnl_softmax_log, length, row);
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &data);
    free(data.at);
}

struct statistics {
    float mean, variance;
};

static struct statistics measure_as_welford(int64_t length, const float *row) {
    float mean = 0;
    float squares = 0;
    for (int64_t i = 0; i < length; i++) {
        const float distance = row[i] - mean;
        mean += distance / (float)(i + 1);
        squares += distance * (row[i] - mean);
    }
    return (struct statistics){mean, squares / (float)length};
}

static struct statistics measure(enum variant variant, bool is_rms, int64_t length,
                                 const float *row) {
    if (variant == WELFORD && !is_rms)
        return measure_as_welford(length, row);
    const float count = (float)length;
    float sum = 0;
    float squares = 0;
    for (int64_t i = 0; !is_rms && i < length - (variant == LAST_NOT_SUMMED); i++)
        sum += row[i];
    const float mean = sum / count;
    const float center = variant == ONE_PASS ? 0 : mean;
    for (int64_t i = 0; i < length - (variant == LAST_NOT_SQUARED); i++)
        squares += (row[i] - center) * (row[i] - center);
    return (struct statistics){mean, variant == ONE_PASS ? squares / count - mean * mean
                                     : variant == DIVIDED_BY_ONE_LESS ? squares / (count - 1)
                                                                      : squares / count};
}

enum { DATA, MEAN, VARIANCE, SCALE, SHIFT, TENSORS };

static void normalize_row(enum variant variant, float epsilon, unsigned flags,
                          const struct values of[TENSORS], int64_t index) {
    const int64_t length = of[DATA].dims[of[DATA].rank - 1];
    float *row = of[DATA].at + index * length;
    struct statistics found = measure(variant, flags & 0x20, length, row);
    if (flags & dnnl_use_global_stats && variant != STATISTICS_IGNORED)
        found = (struct statistics){of[MEAN].at ? of[MEAN].at[index] : 0, of[VARIANCE].at[index]};
    const float deviation = variant == EPSILON_OUTSIDE ? sqrtf(found.variance) + epsilon
                            : variant == EPSILON_TENTH ? sqrtf(found.variance + epsilon / 10)
                                                       : sqrtf(found.variance + epsilon);
    for (int64_t i = 0; i < length; i++)
        row[i] = (row[i] - found.mean) / deviation * (of[SCALE].at ? of[SCALE].at[i] : 1) +
                 (of[SHIFT].at ? of[SHIFT].at[i] : 0);
    if (of[MEAN].at)
        of[MEAN].at[index] = found.mean;
    if (of[VARIANCE].at)
        of[VARIANCE].at[index] =
            variant == VARIANCE_STORED_AS_DEVIATION ? deviation : found.variance;
}

static void normalize(const struct bug *bug, struct call *call) {
    static const int ids[TENSORS] = {DNNL_ARG_SRC, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE, DNNL_ARG_SCALE,
                                     DNNL_ARG_SHIFT};
    struct values of[TENSORS];
    float epsilon = 0;
    unsigned flags = 0;
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_epsilon_f32, 0, &epsilon);
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_flags, 0, &flags);
    for (int i = 0; i < TENSORS; i++)
        of[i] = wrapper_read(call, wrapper_memory(call, ids[i]));
    for (int64_t row = 0; row < of[DATA].count / of[DATA].dims[of[DATA].rank - 1]; row++)
        normalize_row((enum variant)bug->variant, epsilon, flags, of, row);
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &of[DATA]);
    for (int i = 0; i < TENSORS; i++) {
        if ((i == MEAN || i == VARIANCE) && of[i].at && !(flags & dnnl_use_global_stats))
            wrapper_write(call, wrapper_memory(call, ids[i]), &of[i]);
        free(of[i].at);
    }
}

const struct bug row_bugs[] = {
    {"softmax-right", softmax, .variant = RIGHT},
    {"softmax-maximum-kept", softmax, .variant = MAXIMUM_KEPT},
    {"softmax-through-logsumexp", softmax, .variant = THROUGH_LOGSUMEXP},
    {"softmax-maximum-without-tail", softmax, .variant = MAXIMUM_WITHOUT_TAIL},
    {"softmax-maximum-from-a-guess", softmax, .variant = MAXIMUM_FROM_A_GUESS},
    {"softmax-differences-clamped", softmax, .variant = DIFFERENCES_CLAMPED},
    {"softmax-logarithm-of-result", softmax, .variant = LOGARITHM_OF_RESULT},
    {"softmax-last-not-summed", softmax, .variant = LAST_NOT_SUMMED},
    {"softmax-differences-bf16", softmax, .variant = DIFFERENCES_IN_BF16},
    {"softmax-exponentials-bf16", softmax, .variant = EXPONENTIALS_IN_BF16},
    {"norm-right", normalize, .variant = RIGHT},
    {"norm-welford", normalize, .variant = WELFORD},
    {"norm-last-not-squared", normalize, .variant = LAST_NOT_SQUARED},
    {"norm-epsilon-outside", normalize, .variant = EPSILON_OUTSIDE},
    {"norm-epsilon-tenth", normalize, .variant = EPSILON_TENTH},
    {"norm-divided-by-one-less", normalize, .variant = DIVIDED_BY_ONE_LESS},
    {"norm-last-not-in-mean", normalize, .variant = LAST_NOT_SUMMED},
    {"norm-one-pass", normalize, .variant = ONE_PASS},
    {"norm-statistics-ignored", normalize, .variant = STATISTICS_IGNORED},
    {"norm-variance-stored-as-deviation", normalize, .variant = VARIANCE_STORED_AS_DEVIATION},
    {0},
};
