// Bugs inside a sum, and in where its factors are looked for.
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

// The index along the summed axis of an element of src: the last of a matrix, and the channels of
// an image.
static int64_t depth_of(const struct values *src, int64_t index) {
    return src->rank < 4 ? index % src->dims[src->rank - 1]
                         : index / (src->dims[2] * src->dims[3]) % src->dims[1];
}

// Runs the primitive with the terms from `first` up to `end` multiplied by `inside`, and the others
// by `outside`.
static void weigh_terms(const struct call *call, int64_t first, int64_t end, float inside,
                        float outside) {
    struct call part = *call;
    const struct values src = wrapper_read(call, wrapper_memory(call, DNNL_ARG_SRC));
    for (int64_t i = 0; i < src.count; i++)
        src.at[i] *= depth_of(&src, i) >= first && depth_of(&src, i) < end ? inside : outside;
    wrapper_replace(&part, DNNL_ARG_SRC, &src);
    wrapper_execute(&part);
    dnnl_memory_destroy(part.copies[0]);
    free(src.at);
}

// The argument is the first term, and the variant how many.
static void lose_terms(const struct bug *bug, struct call *call) {
    weigh_terms(call, bug->argument, bug->argument + bug->variant, 0, 1);
}

static void repeat_terms(const struct bug *bug, struct call *call) {
    weigh_terms(call, bug->argument, bug->argument + bug->variant, 2, 1);
}

// The variant is the block. With an argument each block's own sum is rounded to 11 bits, and
// without one the sum so far to bf16.
static void narrow_partial_sums(const struct bug *bug, struct call *call) {
    const struct values src = wrapper_read(call, wrapper_memory(call, DNNL_ARG_SRC));
    const struct values sums = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    memset(sums.at, 0, (size_t)sums.count * sizeof *sums.at);
    for (int64_t first = 0; first <= depth_of(&src, src.count - 1); first += bug->variant) {
        weigh_terms(call, first, first + bug->variant, 1, 0);
        const struct values part = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
        for (int64_t i = 0; i < sums.count; i++)
            sums.at[i] = bug->argument ? sums.at[i] + wrapper_to_tf32(part.at[i])
                                       : wrapper_to_bf16(sums.at[i] + part.at[i]);
        free(part.at);
    }
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &sums);
    free(src.at);
    free(sums.at);
}

// The variant is the only group that takes the values of the one before, or 0 for all that can.
static void take_previous_group(const struct bug *bug, struct call *call) {
    const struct values values = wrapper_read(call, wrapper_memory(call, bug->argument));
    const int64_t columns = values.dims[values.rank - 1];
    for (int64_t i = values.count - 1; i >= columns; i--)
        values.at[i] =
            !bug->variant || i / columns == bug->variant ? values.at[i - columns] : values.at[i];
    wrapper_replace(call, bug->argument, &values);
    wrapper_execute(call);
    free(values.at);
}

static void swap_halves(const struct call *call, int argument) {
    size_t size = 0;
    unsigned char *bytes = wrapper_bytes(call, argument, &size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(bytes[i] << 4 | bytes[i] >> 4);
}

static void swap_nibbles(const struct bug *bug, struct call *call) {
    swap_halves(call, bug->argument);
    wrapper_execute(call);
    swap_halves(call, bug->argument);
}

// Takes a buffer of f32 to be row-major and dense.
static void ignore_strides(const struct bug *bug, struct call *call) {
    unsigned char *bytes = wrapper_bytes(call, bug->argument, &(size_t){0});
    if (bug->argument == DNNL_ARG_DST)
        wrapper_execute(call);
    const struct values values = wrapper_read(call, wrapper_memory(call, bug->argument));
    if (bug->argument == DNNL_ARG_DST) {
        memcpy(bytes, values.at, (size_t)values.count * sizeof *values.at);
    } else {
        memcpy(values.at, bytes, (size_t)values.count * sizeof *values.at);
        wrapper_replace(call, bug->argument, &values);
        wrapper_execute(call);
    }
    free(values.at);
}

const struct bug reduction_bugs[] = {
    {"middle-term-lost", lose_terms, 11, 1},
    {"middle-block-lost", lose_terms, 64, 16},
    {"term-repeated", repeat_terms, 16, 1},
    {"running-sum-bf16", narrow_partial_sums, 0, 64},
    {"running-sum-bf16-by-8", narrow_partial_sums, 0, 8},
    {"block-sums-f16", narrow_partial_sums, 1, 32},
    {"previous-groups-scale", take_previous_group, DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS},
    {"one-groups-scale", take_previous_group, DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, 2},
    {"previous-groups-zero-point", take_previous_group,
     DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_WEIGHTS},
    {"wei-nibbles-swapped", swap_nibbles, DNNL_ARG_WEIGHTS},
    {"dst-nibbles-swapped", swap_nibbles, DNNL_ARG_DST},
    {"src-strides-ignored", ignore_strides, DNNL_ARG_SRC},
    {"wei-strides-ignored", ignore_strides, DNNL_ARG_WEIGHTS},
    {"dst-strides-ignored", ignore_strides, DNNL_ARG_DST},
    {NULL},
};
