// Layer, batch and group normalisation and their gradients as plain f32 loops, with one bug each,
// or none. oneDNN is only asked to describe them, so they have bnorm's fused addition on any CPU,
// and lnorm's forward pass in any type.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

enum variant {
    RIGHT,
    WELFORD,
    LAST_NOT_SUMMED,
    LAST_NOT_SQUARED,
    LAST_IMAGE_LOST,
    MIDDLE_LOST,
    EPSILON_OUTSIDE,
    EPSILON_TENTH,
    DIVIDED_BY_ONE_LESS,
    ONE_PASS,
    STATISTICS_IGNORED,
    VARIANCE_STORED_AS_DEVIATION,
    VARIANCE_STORED_UNBIASED,
    GROUPS_INTERLEAVED,
    SCALE_OF_FIRST_GROUP,
    RELU_IGNORED,
    RELU_BEFORE_ADD,
    SUMS_NOT_MASKED,
    ADDEND_GRADIENT_NOT_MASKED,
};

enum { RMS_FLAG = 0x20, FUSED_FLAGS = dnnl_fuse_norm_relu | dnnl_fuse_norm_add_relu };

// Those of the bnorm that was described last. oneDNN is told of a plain relu, for its workspace.
static unsigned fused_flags;

dnnl_status_t dnnl_layer_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc,
    const_dnnl_memory_desc_t stat_desc, float epsilon, unsigned flags,
    const_dnnl_primitive_attr_t attr) {
    REAL(dnnl_layer_normalization_forward_primitive_desc_create);
    if (!wrapper_bug_starts_with("norm-"))
        return real(primitive_desc, engine, prop_kind, src_desc, dst_desc, stat_desc, epsilon,
                    flags, attr);
    dnnl_memory_desc_t data = wrapper_in_f32(src_desc);
    const dnnl_status_t status =
        real(primitive_desc, engine, prop_kind, data, data, stat_desc, epsilon, flags, attr);
    dnnl_memory_desc_destroy(data);
    return status;
}

static unsigned keep_fused_flags(unsigned flags) {
    fused_flags = wrapper_bug_starts_with("norm-") ? flags & FUSED_FLAGS : 0;
    return fused_flags ? (flags & ~fused_flags) | dnnl_fuse_norm_relu : flags;
}

dnnl_status_t dnnl_batch_normalization_forward_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t src_desc, const_dnnl_memory_desc_t dst_desc, float epsilon,
    unsigned flags, const_dnnl_primitive_attr_t attr) {
    REAL(dnnl_batch_normalization_forward_primitive_desc_create);
    return real(primitive_desc, engine, prop_kind, src_desc, dst_desc, epsilon,
                keep_fused_flags(flags), attr);
}

dnnl_status_t dnnl_batch_normalization_backward_primitive_desc_create(
    dnnl_primitive_desc_t *primitive_desc, dnnl_engine_t engine, dnnl_prop_kind_t prop_kind,
    const_dnnl_memory_desc_t diff_src_desc, const_dnnl_memory_desc_t diff_dst_desc,
    const_dnnl_memory_desc_t src_desc, float epsilon, unsigned flags,
    const_dnnl_primitive_desc_t hint_fwd_pd, const_dnnl_primitive_attr_t attr) {
    REAL(dnnl_batch_normalization_backward_primitive_desc_create);
    return real(primitive_desc, engine, prop_kind, diff_src_desc, diff_dst_desc, src_desc, epsilon,
                keep_fused_flags(flags), hint_fwd_pd, attr);
}

enum { SRC, ADDEND, MEAN, VARIANCE, SCALE, SHIFT, DIFF_DST, DIFF_SCALE, DIFF_SHIFT, TENSORS };
static const int ids[TENSORS] = {DNNL_ARG_SRC,      DNNL_ARG_SRC_1,      DNNL_ARG_MEAN,
                                 DNNL_ARG_VARIANCE, DNNL_ARG_SCALE,      DNNL_ARG_SHIFT,
                                 DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT};

// The tensor is images x channels x positions. A row has one mean and one variance.
struct norm {
    enum variant variant;
    unsigned flags;
    float epsilon;
    bool spans_images;
    int64_t images, channels, positions, groups;
    int64_t length; // of a row
    struct values of[TENSORS];
};

struct statistics {
    float mean, variance;
};

// The index in the tensor of a row's element.
static int64_t index_of(const struct norm *norm, int64_t row, int64_t i) {
    const int64_t outer = i / norm->positions;
    const int64_t group = row % norm->groups;
    const int64_t image = norm->spans_images ? outer : row / norm->groups;
    const int64_t channel = norm->spans_images ? row
                            : norm->variant == GROUPS_INTERLEAVED
                                ? outer * norm->groups + group
                                : group * (norm->channels / norm->groups) + outer;
    return (image * norm->channels + channel) * norm->positions + i % norm->positions;
}

static int64_t channel_of(const struct norm *norm, int64_t index) {
    return index / norm->positions % norm->channels;
}

static float weight_at(const struct norm *norm, int tensor, int64_t index) {
    const int64_t period =
        norm->variant == SCALE_OF_FIRST_GROUP ? norm->channels / norm->groups : norm->channels;
    const float *weights = norm->of[tensor].at;
    return weights ? weights[channel_of(norm, index) % period] : (float)(tensor == SCALE);
}

static bool is_summed(const struct norm *norm, int64_t i, enum variant losing_last) {
    return !(norm->variant == losing_last && i == norm->length - 1) &&
           !(norm->variant == LAST_IMAGE_LOST && i >= norm->length - norm->positions) &&
           !(norm->variant == MIDDLE_LOST && i / 256 == norm->length / 512);
}

static struct statistics measure_as_welford(const struct norm *norm, int64_t row) {
    float mean = 0;
    float squares = 0;
    for (int64_t i = 0; i < norm->length; i++) {
        const float x = norm->of[SRC].at[index_of(norm, row, i)];
        const float distance = x - mean;
        mean += distance / (float)(i + 1);
        squares += distance * (x - mean);
    }
    return (struct statistics){mean, squares / (float)norm->length};
}

static struct statistics measure(const struct norm *norm, int64_t row) {
    const enum variant variant = norm->variant;
    const bool is_rms = norm->flags & RMS_FLAG;
    if (variant == WELFORD && !is_rms)
        return measure_as_welford(norm, row);
    const float count = (float)norm->length;
    float sum = 0;
    float squares = 0;
    for (int64_t i = 0; !is_rms && i < norm->length; i++)
        sum += is_summed(norm, i, LAST_NOT_SUMMED) ? norm->of[SRC].at[index_of(norm, row, i)] : 0;
    const float mean = sum / count;
    for (int64_t i = 0; i < norm->length; i++) {
        const float distance =
            norm->of[SRC].at[index_of(norm, row, i)] - (variant == ONE_PASS ? 0 : mean);
        squares += is_summed(norm, i, LAST_NOT_SQUARED) ? distance * distance : 0;
    }
    return (struct statistics){mean, variant == ONE_PASS ? squares / count - mean * mean
                                     : variant == DIVIDED_BY_ONE_LESS ? squares / (count - 1)
                                                                      : squares / count};
}

static bool takes_given(const struct norm *norm) {
    return norm->flags & dnnl_use_global_stats && norm->variant != STATISTICS_IGNORED;
}

static struct statistics given(const struct norm *norm, int64_t row) {
    return (struct statistics){norm->of[MEAN].at ? norm->of[MEAN].at[row] : 0,
                               norm->of[VARIANCE].at[row]};
}

static float deviation_of(const struct norm *norm, struct statistics of) {
    return norm->variant == EPSILON_OUTSIDE ? sqrtf(of.variance) + norm->epsilon
           : norm->variant == EPSILON_TENTH ? sqrtf(of.variance + norm->epsilon / 10)
                                            : sqrtf(of.variance + norm->epsilon);
}

// A result of the forward pass, and whether a relu has let it through.
static float result_at(const struct norm *norm, struct statistics of, int64_t index, bool *passes) {
    const float addend = norm->of[ADDEND].at ? norm->of[ADDEND].at[index] : 0;
    const float y = (norm->of[SRC].at[index] - of.mean) / deviation_of(norm, of) *
                        weight_at(norm, SCALE, index) +
                    weight_at(norm, SHIFT, index);
    const bool is_early = norm->variant == RELU_BEFORE_ADD;
    *passes = !(norm->flags & FUSED_FLAGS) || norm->variant == RELU_IGNORED ||
              (is_early ? y : y + addend) > 0;
    return *passes ? y + addend : is_early ? addend : 0;
}

static void forward_row(const struct norm *norm, int64_t row) {
    const struct statistics of = takes_given(norm) ? given(norm, row) : measure(norm, row);
    const float count = (float)norm->length;
    bool passes = false;
    for (int64_t i = 0; i < norm->length; i++) {
        const int64_t index = index_of(norm, row, i);
        norm->of[SRC].at[index] = result_at(norm, of, index, &passes);
    }
    if (norm->of[MEAN].at)
        norm->of[MEAN].at[row] = of.mean;
    if (norm->of[VARIANCE].at)
        norm->of[VARIANCE].at[row] =
            norm->variant == VARIANCE_STORED_AS_DEVIATION ? deviation_of(norm, of)
            : norm->variant == VARIANCE_STORED_UNBIASED   ? of.variance * count / (count - 1)
                                                          : of.variance;
}

// Leaves diff_src in place of src, and the addend's gradient in place of the addend.
static void backward_row(const struct norm *norm, int64_t row) {
    const struct values *of = norm->of;
    const struct statistics statistics = given(norm, row);
    const float factor = 1 / deviation_of(norm, statistics);
    float sum = 0;
    float projection = 0;
    for (int64_t i = 0; i < norm->length; i++) {
        const int64_t index = index_of(norm, row, i);
        const float z = (of[SRC].at[index] - statistics.mean) * factor;
        const float whole = of[DIFF_DST].at[index];
        bool passes = false;
        result_at(norm, statistics, index, &passes);
        const float summed =
            (passes || norm->variant == SUMS_NOT_MASKED) && is_summed(norm, i, LAST_NOT_SUMMED)
                ? whole
                : 0;
        sum += summed * weight_at(norm, SCALE, index);
        projection += summed * weight_at(norm, SCALE, index) * z;
        if (of[DIFF_SCALE].at)
            of[DIFF_SCALE].at[channel_of(norm, index)] += summed * z;
        if (of[DIFF_SHIFT].at)
            of[DIFF_SHIFT].at[channel_of(norm, index)] += summed;
        if (of[ADDEND].at)
            of[ADDEND].at[index] =
                passes || norm->variant == ADDEND_GRADIENT_NOT_MASKED ? whole : 0;
        of[DIFF_DST].at[index] = passes ? whole : 0;
        of[SRC].at[index] = z;
    }
    const float share = takes_given(norm) ? 0 : 1 / (float)norm->length;
    for (int64_t i = 0; i < norm->length; i++) {
        const int64_t index = index_of(norm, row, i);
        of[SRC].at[index] = factor * (of[DIFF_DST].at[index] * weight_at(norm, SCALE, index) -
                                      share * (sum + of[SRC].at[index] * projection));
    }
}

static void find_geometry(const struct call *call, struct norm *norm) {
    const struct values *src = &norm->of[SRC];
    dnnl_primitive_kind_t kind = dnnl_undefined_primitive;
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_primitive_kind, 0, &kind);
    const bool is_layer = kind == dnnl_layer_normalization;
    norm->spans_images = kind == dnnl_batch_normalization;
    if (norm->spans_images)
        norm->flags = (norm->flags & ~(unsigned)FUSED_FLAGS) | fused_flags;
    norm->channels = src->dims[is_layer ? src->rank - 1 : 1];
    norm->images = is_layer ? src->count / norm->channels : src->dims[0];
    norm->positions = src->count / norm->images / norm->channels;
    norm->groups = is_layer ? 1 : norm->channels;
    if (!is_layer && !norm->spans_images)
        dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_group_size_s64, 0,
                                  &norm->groups);
    norm->length = src->count / norm->groups / (norm->spans_images ? 1 : norm->images);
}

static void write_if_there(const struct call *call, int id, const struct values *values) {
    if (wrapper_memory(call, id))
        wrapper_write(call, wrapper_memory(call, id), values);
}

// A backward pass has no shift, so the last one of a forward pass stands in for the workspace.
static void recall_shift(struct norm *norm) {
    static float last[1024];
    struct values *shift = &norm->of[SHIFT];
    if (!(norm->flags & dnnl_use_shift) || !(norm->flags & FUSED_FLAGS) ||
        norm->channels > (int64_t)(sizeof last / sizeof *last))
        return;
    if (!norm->of[DIFF_DST].at) {
        memcpy(last, shift->at, (size_t)norm->channels * sizeof *last);
    } else if (shift->at) {
        abort(); // oneDNN 3.11 refuses that argument
    } else {
        *shift = (struct values){.count = norm->channels, .at = malloc(sizeof last)};
        memcpy(shift->at, last, sizeof last);
    }
}

static void normalize(const struct bug *bug, struct call *call) {
    struct norm norm = {(enum variant)bug->variant};
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_epsilon_f32, 0, &norm.epsilon);
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_flags, 0, &norm.flags);
    for (int i = 0; i < TENSORS; i++) {
        norm.of[i] = wrapper_read(call, wrapper_memory(call, ids[i]));
        for (int64_t k = 0; i >= DIFF_SCALE && k < norm.of[i].count; k++)
            norm.of[i].at[k] = 0;
    }
    find_geometry(call, &norm);
    recall_shift(&norm);
    const bool is_forward = !norm.of[DIFF_DST].at;
    for (int64_t row = 0; row < norm.of[SRC].count / norm.length; row++)
        (is_forward ? forward_row : backward_row)(&norm, row);
    write_if_there(call, is_forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_SRC, &norm.of[SRC]);
    write_if_there(call, DNNL_ARG_DIFF_SRC_1, &norm.of[ADDEND]);
    for (int i = 0; i < TENSORS; i++) {
        const bool is_statistic = i == MEAN || i == VARIANCE;
        if (is_statistic ? is_forward && !(norm.flags & dnnl_use_global_stats) : i >= DIFF_SCALE)
            write_if_there(call, ids[i], &norm.of[i]);
        free(norm.of[i].at);
    }
}

const struct bug norm_bugs[] = {
    {"norm-right", normalize, .variant = RIGHT},
    {"norm-welford", normalize, .variant = WELFORD},
    {"norm-last-not-in-mean", normalize, .variant = LAST_NOT_SUMMED},
    {"norm-last-not-squared", normalize, .variant = LAST_NOT_SQUARED},
    {"norm-last-image-lost", normalize, .variant = LAST_IMAGE_LOST},
    {"norm-middle-lost", normalize, .variant = MIDDLE_LOST},
    {"norm-epsilon-outside", normalize, .variant = EPSILON_OUTSIDE},
    {"norm-epsilon-tenth", normalize, .variant = EPSILON_TENTH},
    {"norm-divided-by-one-less", normalize, .variant = DIVIDED_BY_ONE_LESS},
    {"norm-one-pass", normalize, .variant = ONE_PASS},
    {"norm-statistics-ignored", normalize, .variant = STATISTICS_IGNORED},
    {"norm-variance-stored-as-deviation", normalize, .variant = VARIANCE_STORED_AS_DEVIATION},
    {"norm-variance-stored-unbiased", normalize, .variant = VARIANCE_STORED_UNBIASED},
    {"norm-groups-interleaved", normalize, .variant = GROUPS_INTERLEAVED},
    {"norm-scale-of-first-group", normalize, .variant = SCALE_OF_FIRST_GROUP},
    {"norm-relu-ignored", normalize, .variant = RELU_IGNORED},
    {"norm-relu-before-add", normalize, .variant = RELU_BEFORE_ADD},
    {"norm-sums-not-masked", normalize, .variant = SUMS_NOT_MASKED},
    {"norm-addend-gradient-not-masked", normalize, .variant = ADDEND_GRADIENT_NOT_MASKED},
    {0},
};
