// Bugs that misread an input, or damage the finished output.
#include <math.h>
#include <stdlib.h>

#include "wrapper.h"

#define EACH(values) for (int64_t i = 0; i < (values)->count; i++)

static void to_bf16(struct values *values) {
    EACH(values) values->at[i] = wrapper_to_bf16(values->at[i]);
}

static void to_tf32(struct values *values) {
    EACH(values) values->at[i] = wrapper_to_tf32(values->at[i]);
}

static void enlarge_slightly(struct values *values) {
    EACH(values) values->at[i] *= 1 + 0x1p-14F;
}

static void lose_minimum(struct values *values) {
    EACH(values) values->at[i] = fmaxf(values->at[i], -127);
}

static void lose_top_bit(struct values *values) {
    EACH(values) values->at[i] = fmodf(values->at[i], 128);
}

static void halve(struct values *values) {
    EACH(values) values->at[i] = fminf(2 * nearbyintf(values->at[i] / 2), 127);
}

static void set_to_zero(struct values *values) {
    EACH(values) values->at[i] = 0;
}

static void set_to_one(struct values *values) {
    EACH(values) values->at[i] = 1;
}

static void repeat_first(struct values *values) {
    EACH(values) values->at[i] = values->at[0];
}

static void repeat_first_block(struct values *values) {
    EACH(values) values->at[i] = values->at[i % 16];
}

static void last_from_neighbour(struct values *values) {
    values->at[values->count - 1] = values->at[values->count > 1 ? values->count - 2 : 0];
}

static void zero_first(struct values *values) {
    values->at[0] = 0;
}

static void zero_middle(struct values *values) {
    values->at[values->count / 2 + values->count / 7] = 0;
}

static void zero_last(struct values *values) {
    values->at[values->count - 1] = 0;
}

static void zero_last_column(struct values *values) {
    EACH(values) values->at[i] = (i + 1) % values->dims[values->rank - 1] ? values->at[i] : 0;
}

static void clamp_to_126(struct values *values) {
    EACH(values) values->at[i] = fminf(values->at[i], 126);
}

static void clamp_to_127(struct values *values) {
    EACH(values) values->at[i] = fminf(values->at[i], 127);
}

static void last_off_by_two(struct values *values) {
    values->at[values->count - 1] += values->at[values->count - 1] > 64 ? -2 : 2;
}

static void swallow_nan(struct values *values) {
    EACH(values) values->at[i] = isfinite(values->at[i]) ? values->at[i] : 0;
}

static void change_argument(struct call *call, int argument,
                            void (*change)(struct values *values)) {
    struct values values = wrapper_read(call, wrapper_memory(call, argument));
    if (values.count) {
        change(&values);
        wrapper_replace(call, argument, &values);
    }
    free(values.at);
}

// The variant is a second argument to change, or 0.
static void misread(const struct bug *bug, struct call *call) {
    change_argument(call, bug->argument, bug->change);
    if (bug->variant)
        change_argument(call, bug->variant, bug->change);
    wrapper_execute(call);
}

// The variant is the first execution to damage, or 0 for all.
static void damage(const struct bug *bug, struct call *call) {
    wrapper_execute(call);
    if (call->execution < bug->variant)
        return;
    struct values values = wrapper_read(call, wrapper_memory(call, bug->argument));
    if (values.count) {
        bug->change(&values);
        wrapper_write(call, wrapper_memory(call, bug->argument), &values);
    }
    free(values.at);
}

// Keeps using what the argument held at the primitive's first execution.
static void cache_first(const struct bug *bug, struct call *call) {
    static struct values cached;
    if (call->execution == 1) {
        free(cached.at);
        cached = wrapper_read(call, wrapper_memory(call, bug->argument));
    }
    wrapper_replace(call, bug->argument, &cached);
    wrapper_execute(call);
}

// Reads one element past each row of a matrix, and multiplies it by zero.
static void read_next_row(const struct bug *bug, struct call *call) {
    struct values src = wrapper_read(call, wrapper_memory(call, bug->argument));
    const int64_t length = src.dims[src.rank - 1];
    for (int64_t i = length; i < src.count; i += length)
        src.at[i - 1] += 0 * src.at[i];
    wrapper_replace(call, bug->argument, &src);
    wrapper_execute(call);
    free(src.at);
}

#define SCALE(tensor) (DNNL_ARG_ATTR_SCALES | DNNL_ARG_##tensor)
#define ZERO_POINT(tensor) (DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_##tensor)
#define OPERAND (DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1)
#define SLOPES (DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_WEIGHTS)

static void write_nothing(const struct bug *bug, struct call *call) {
    (void)bug;
    (void)call;
}

const struct bug input_bugs[] = {
    {"src-tf32", misread, DNNL_ARG_SRC, 0, to_tf32},
    {"both-tf32", misread, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, to_tf32},
    {"src-slightly-off", misread, DNNL_ARG_SRC, 0, enlarge_slightly},
    {"wei-bf16", misread, DNNL_ARG_WEIGHTS, 0, to_bf16},
    {"bias-bf16", misread, DNNL_ARG_BIAS, 0, to_bf16},
    {"src-scale-bf16", misread, SCALE(SRC), 0, to_bf16},
    {"wei-scale-bf16", misread, SCALE(WEIGHTS), 0, to_bf16},
    {"wei-scale-f16", misread, SCALE(WEIGHTS), 0, to_tf32},
    {"dst-scale-bf16", misread, SCALE(DST), 0, to_bf16},
    {"operand-bf16", misread, OPERAND, 0, to_bf16},
    {"slopes-f16", misread, SLOPES, 0, to_tf32},
    {"src-minimum-lost", misread, DNNL_ARG_SRC, 0, lose_minimum},
    {"operand-minimum-lost", misread, OPERAND, 0, lose_minimum},
    {"src-top-bit-lost", misread, DNNL_ARG_SRC, 0, lose_top_bit},
    {"bias-top-bit-lost", misread, DNNL_ARG_BIAS, 0, lose_top_bit},
    {"wei-halved", misread, DNNL_ARG_WEIGHTS, 0, halve},
    {"bias-dropped", misread, DNNL_ARG_BIAS, 0, set_to_zero},
    {"src-zero-point-dropped", misread, ZERO_POINT(SRC), 0, set_to_zero},
    {"wei-zero-point-dropped", misread, ZERO_POINT(WEIGHTS), 0, set_to_zero},
    {"dst-zero-point-dropped", misread, ZERO_POINT(DST), 0, set_to_zero},
    {"src-scale-dropped", misread, SCALE(SRC), 0, set_to_one},
    {"dst-scale-dropped", misread, SCALE(DST), 0, set_to_one},
    {"wei-scale-first-only", misread, SCALE(WEIGHTS), 0, repeat_first},
    {"wei-scale-first-block", misread, SCALE(WEIGHTS), 0, repeat_first_block},
    {"bias-first-block", misread, DNNL_ARG_BIAS, 0, repeat_first_block},
    {"operand-first-block", misread, OPERAND, 0, repeat_first_block},
    {"dst-zero-point-first-block", misread, ZERO_POINT(DST), 0, repeat_first_block},
    {"wei-scale-tail", misread, SCALE(WEIGHTS), 0, last_from_neighbour},
    {"bias-tail", misread, DNNL_ARG_BIAS, 0, last_from_neighbour},
    {"operand-tail", misread, OPERAND, 0, last_from_neighbour},
    {"slopes-tail", misread, SLOPES, 0, last_from_neighbour},
    {"src-zero-point-tail", misread, ZERO_POINT(SRC), 0, last_from_neighbour},
    {"dst-zero-point-tail", misread, ZERO_POINT(DST), 0, last_from_neighbour},
    {"first-src-ignored", misread, DNNL_ARG_SRC, 0, zero_first},
    {"middle-src-ignored", misread, DNNL_ARG_SRC, 0, zero_middle},
    {"last-src-ignored", misread, DNNL_ARG_SRC, 0, zero_last},
    {"last-wei-ignored", misread, DNNL_ARG_WEIGHTS, 0, zero_last},
    {"last-k-ignored", misread, DNNL_ARG_SRC, 0, zero_last_column},
    {"second-input-tf32", misread, DNNL_ARG_MULTIPLE_SRC + 1, 0, to_tf32},
    {"second-input-tail", misread, DNNL_ARG_MULTIPLE_SRC + 1, 0, last_from_neighbour},
    {"second-input-scale-dropped", misread, SCALE(MULTIPLE_SRC) + 1, 0, set_to_one},
    {"second-input-scale-bf16", misread, SCALE(MULTIPLE_SRC) + 1, 0, to_bf16},
    {"diff-dst-tf32", misread, DNNL_ARG_DIFF_DST, 0, to_tf32},
    {"last-diff-dst-ignored", misread, DNNL_ARG_DIFF_DST, 0, zero_last_column},
    {"mean-dropped", misread, DNNL_ARG_MEAN, 0, set_to_zero},
    {"variance-tf32", misread, DNNL_ARG_VARIANCE, 0, to_tf32},
    {"gamma-tail", misread, DNNL_ARG_SCALE, 0, last_from_neighbour},
    {"beta-dropped", misread, DNNL_ARG_SHIFT, 0, set_to_zero},
    {"stored-mean-f16", damage, DNNL_ARG_MEAN, 0, to_tf32},
    {"diff-gamma-tail", damage, DNNL_ARG_DIFF_SCALE, 0, last_from_neighbour},
    {"diff-beta-bf16", damage, DNNL_ARG_DIFF_SHIFT, 0, to_bf16},
    {"dst-f16", damage, DNNL_ARG_DST, 0, to_tf32},
    {"dst-bf16", damage, DNNL_ARG_DST, 0, to_bf16},
    {"clamp-at-minus-127", damage, DNNL_ARG_DST, 0, lose_minimum},
    {"clamp-at-126", damage, DNNL_ARG_DST, 0, clamp_to_126},
    {"clamp-at-127", damage, DNNL_ARG_DST, 0, clamp_to_127},
    {"last-dst-wrong", damage, DNNL_ARG_DST, 0, last_off_by_two},
    {"wrong-from-second", damage, DNNL_ARG_DST, 2, last_off_by_two},
    {"nan-swallowed", damage, DNNL_ARG_DST, 0, swallow_nan},
    {"writes-nothing", write_nothing},
    {"wei-cached", cache_first, DNNL_ARG_WEIGHTS},
    {"wei-scale-cached", cache_first, SCALE(WEIGHTS)},
    {"src-cached", cache_first, DNNL_ARG_SRC},
    {"src-scale-cached", cache_first, SCALE(SRC)},
    {"dst-scale-cached", cache_first, SCALE(DST)},
    {"src-zero-point-cached", cache_first, ZERO_POINT(SRC)},
    {"operand-cached", cache_first, OPERAND},
    {"next-row-read", read_next_row, DNNL_ARG_SRC},
    {NULL},
};
