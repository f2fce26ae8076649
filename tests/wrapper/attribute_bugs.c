// Bugs in dropout, stochastic rounding, computed scales, precomputed reductions, sparse tensors and
// compensation. The cases that get them have dense, row-major tensors.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

// Older headers lack the names of these.
enum { OFFSET = 507, ROUNDING_SEED, MASK, PROBABILITY, SEED, REDUCTIONS };
enum { DST_SCALES = DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST };

static unsigned char *bytes_of(const struct call *call, int argument) {
    return wrapper_bytes(call, argument, &(size_t){0});
}

// Executes with other bytes at the start of an input, and then puts the right ones back.
static void execute_with(struct call *call, void *input, const void *other, size_t size) {
    unsigned char right[8];
    memcpy(right, input, size);
    memcpy(input, other, size);
    wrapper_execute(call);
    memcpy(input, right, size);
}

static void fix_scalar(const struct bug *bug, struct call *call) {
    execute_with(call, bytes_of(call, bug->argument), &(int64_t){77}, sizeof(int64_t));
}

// Drops with a probability that is `variant` percent too high, and scales by the right one.
static void drop_too_many(const struct bug *bug, struct call *call) {
    float *probability = (float *)bytes_of(call, PROBABILITY);
    const float other = *probability + 0.01F * (float)bug->variant;
    execute_with(call, probability, &other, sizeof other);
    const struct values dst = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    for (int64_t i = 0; i < dst.count; i++)
        dst.at[i] =
            (float)((double)dst.at[i] * (double)(float)(1 - other) / (1 - (double)*probability));
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &dst);
    free(dst.at);
}

enum dropout_mistake { NOT_RESCALED, MASK_INVERTED, MASK_OF_255, LAST_ONE_KEPT, ROWS_ALIKE };

// The case is a linear eltwise that copies src.
static void misdrop(const struct bug *bug, struct call *call) {
    wrapper_execute(call);
    const struct values src = wrapper_read(call, wrapper_memory(call, DNNL_ARG_SRC));
    const struct values dst = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    const float kept = 1 - *(float *)bytes_of(call, PROBABILITY);
    unsigned char *mask = wrapper_memory(call, MASK) ? bytes_of(call, MASK) : NULL;
    for (int64_t i = 0; i < dst.count; i++) {
        if (bug->variant == NOT_RESCALED)
            dst.at[i] *= kept;
        else if (bug->variant == LAST_ONE_KEPT && i == dst.count - 1)
            dst.at[i] = src.at[i] / kept;
        else if (bug->variant == MASK_INVERTED && mask)
            mask[i] = !mask[i];
        else if (bug->variant == MASK_OF_255 && mask)
            mask[i] *= 255;
        if (bug->variant != ROWS_ALIKE || !mask)
            continue;
        mask[i] = mask[i % dst.dims[dst.rank - 1]];
        dst.at[i] = mask[i] ? src.at[i] / kept : 0;
    }
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &dst);
    free(src.at);
    free(dst.at);
}

enum rounding { FAIRLY, TO_NEAREST, TOWARD_ZERO, BY_A_COIN, WITH_HALF_THE_NOISE, TOO_FAR };

// Rounds a product to bf16 by adding to the 16 bits that are cut off.
static void round_product(const struct bug *bug, struct call *call) {
    const struct values exact = wrapper_raw_result(call);
    uint16_t *dst = (uint16_t *)bytes_of(call, DNNL_ARG_DST);
    uint64_t state = *(uint32_t *)bytes_of(call, ROUNDING_SEED);
    for (int64_t i = 0; i < exact.count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        const uint32_t noise = (uint32_t)(state >> 48);
        const uint32_t addends[] = {noise, 0x8000, 0, noise % 2 * 0xFFFF, noise / 2, noise * 2};
        uint32_t bits = 0;
        memcpy(&bits, &exact.at[i], sizeof bits);
        dst[i] = (uint16_t)((bits + addends[bug->variant]) >> 16);
    }
    free(exact.at);
}

// Doubles the last e8m0 scale. With a variant, the e4m3 values of its group are halved to match.
static void double_last_scale(const struct bug *bug, struct call *call) {
    size_t size = 0;
    wrapper_execute(call);
    unsigned char *scales = wrapper_bytes(call, DST_SCALES, &size);
    scales[size - 1]++;
    const struct values dst = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    for (int64_t i = dst.count - 32; bug->variant && i < dst.count; i++)
        dst.at[i] = isnan(dst.at[i]) ? 240 : dst.at[i] / 2;
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &dst);
    free(dst.at);
}

static void misread_reduction(const struct bug *bug, struct call *call) {
    int32_t *sums = (int32_t *)bytes_of(call, bug->argument);
    execute_with(call, sums, &sums[1], sizeof *sums);
}

// Takes the first stored value of a sparse tensor for zero.
static void lose_first_entry(const struct bug *bug, struct call *call) {
    execute_with(call, bytes_of(call, bug->argument), &(float){0}, sizeof(float));
}

// Adds to the last sum of the compensation.
static void miscompensate(const struct bug *bug, struct call *call) {
    size_t size = 0;
    wrapper_execute(call);
    unsigned char *dst = wrapper_bytes(call, DNNL_ARG_DST, &size);
    ((int32_t *)(dst + size))[-1] += bug->variant;
}

static void give_nan_for_masked_rows(const struct bug *bug, struct call *call) {
    wrapper_execute(call);
    const struct values src = wrapper_read(call, wrapper_memory(call, bug->argument));
    float *dst = (float *)bytes_of(call, DNNL_ARG_DST);
    const int64_t length = src.dims[src.rank - 1];
    for (int64_t start = 0; start < src.count; start += length) {
        bool is_masked = true;
        for (int64_t i = start; i < start + length; i++)
            is_masked = is_masked && isinf(src.at[i]);
        dst[start] = is_masked ? NAN : dst[start];
    }
    free(src.at);
}

const struct bug attribute_bugs[] = {
    {"dropout-seed-fixed", fix_scalar, SEED},
    {"dropout-offset-fixed", fix_scalar, OFFSET},
    {"dropout-too-frequent", drop_too_many, 0, 25},
    {"dropout-a-little-too-frequent", drop_too_many, 0, 2},
    {"dropout-not-rescaled", misdrop, 0, NOT_RESCALED},
    {"dropout-mask-inverted", misdrop, 0, MASK_INVERTED},
    {"dropout-mask-of-255", misdrop, 0, MASK_OF_255},
    {"dropout-keeps-last", misdrop, 0, LAST_ONE_KEPT},
    {"dropout-rows-alike", misdrop, 0, ROWS_ALIKE},
    {"rounds-fairly", round_product, 0, FAIRLY},
    {"rounds-to-nearest", round_product, 0, TO_NEAREST},
    {"rounds-toward-zero", round_product, 0, TOWARD_ZERO},
    {"rounds-by-a-coin", round_product, 0, BY_A_COIN},
    {"rounds-with-half-the-noise", round_product, 0, WITH_HALF_THE_NOISE},
    {"rounds-too-far", round_product, 0, TOO_FAR},
    {"stored-scale-doubled", double_last_scale},
    {"computed-scale-doubled", double_last_scale, 0, true},
    {"reduction-of-next-group", misread_reduction, REDUCTIONS | DNNL_ARG_SRC},
    {"sparse-src-loses-entry", lose_first_entry, DNNL_ARG_SRC},
    {"sparse-weights-lose-entry", lose_first_entry, DNNL_ARG_WEIGHTS},
    {"compensation-off-by-one", miscompensate, 0, 1},
    {"masked-row-is-nan", give_nan_for_masked_rows, DNNL_ARG_SRC},
    {NULL},
};
