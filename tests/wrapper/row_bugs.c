// Softmax as plain f32 loops over the last axis, with one bug each, or none. It runs on any CPU in
// bf16 too, since oneDNN is only asked to describe it, and that in f32.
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
};

dnnl_memory_desc_t wrapper_in_f32(const_dnnl_memory_desc_t descriptor) {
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
    dnnl_memory_desc_t data = wrapper_in_f32(src_desc);
    const dnnl_status_t status =
        real(primitive_desc, engine, prop_kind, alg_kind, data, data, softmax_axis, attr);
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
    {0},
};
