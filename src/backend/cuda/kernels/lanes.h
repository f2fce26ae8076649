// LANES neighbouring elements at a time, in whole vectors where they are aligned. Each test of a
// type stands outside the loop over lanes, and goes the same way for all threads.
#pragma once

#include "backend/cuda/kernels/elements.h"

#define EACH_LANE UNROLLED for (uint32_t lane = 0; lane < LANES; lane++)

KERNEL_CODE void load_vector(const struct view *view, uint32_t offset, uint32_t bits[LANES]) {
    if (width_of(view->dtype) == 4) {
        const struct sixteen_bytes *at = (const struct sixteen_bytes *)view->data + offset / 4;
        const struct sixteen_bytes parts[2] = {at[0], at[1]};
        EACH_LANE bits[lane] = parts[lane / 4].words[lane % 4];
    } else if (width_of(view->dtype) == 2) {
        const struct sixteen_bytes all = ((const struct sixteen_bytes *)view->data)[offset / 8];
        EACH_LANE bits[lane] = all.words[lane / 2] >> lane % 2 * 16 & 0xFFFF;
    } else {
        const struct eight_bytes all = ((const struct eight_bytes *)view->data)[offset / 8];
        EACH_LANE bits[lane] = all.words[lane / 4] >> lane % 4 * 8 & 0xFF;
    }
}

KERNEL_CODE void store_vector(const struct view *view, uint32_t offset,
                              const uint32_t bits[LANES]) {
    struct sixteen_bytes parts[2] = {{{0}}, {{0}}};
    if (width_of(view->dtype) == 4) {
        EACH_LANE parts[lane / 4].words[lane % 4] = bits[lane];
        ((struct sixteen_bytes *)view->data)[offset / 4] = parts[0];
        ((struct sixteen_bytes *)view->data)[offset / 4 + 1] = parts[1];
    } else if (width_of(view->dtype) == 2) {
        EACH_LANE parts[0].words[lane / 2] |= bits[lane] << lane % 2 * 16;
        ((struct sixteen_bytes *)view->data)[offset / 8] = parts[0];
    } else {
        struct eight_bytes all = {{0}};
        EACH_LANE all.words[lane / 4] |= bits[lane] << lane % 4 * 8;
        ((struct eight_bytes *)view->data)[offset / 8] = all;
    }
}

// Only the first `count` lanes are in the tensor. The others get its last element again.
KERNEL_CODE void load_bits(const struct view *view, uint32_t offset, uint32_t count,
                           uint32_t bits[LANES]) {
    if (view->is_aligned && count == LANES) {
        load_vector(view, offset, bits);
    } else if (view->strides[0] == 0) {
        const uint32_t only = load_one(view, offset);
        EACH_LANE bits[lane] = only;
    } else {
        EACH_LANE bits[lane] =
            load_one(view, offset + (lane < count ? lane : count - 1) * view->strides[0]);
    }
}

KERNEL_CODE void decode_lanes(enum dtype dtype, const uint32_t bits[LANES], float values[LANES]) {
    switch (dtype) {
    case DTYPE_F32: EACH_LANE values[lane] = decode(DTYPE_F32, bits[lane]); break;
    case DTYPE_BF16: EACH_LANE values[lane] = decode(DTYPE_BF16, bits[lane]); break;
    case DTYPE_F16: EACH_LANE values[lane] = decode(DTYPE_F16, bits[lane]); break;
    case DTYPE_S8: EACH_LANE values[lane] = decode(DTYPE_S8, bits[lane]); break;
    default: EACH_LANE values[lane] = decode(DTYPE_S32, bits[lane]); break;
    }
}

KERNEL_CODE void load_integers(const struct view *view, uint32_t offset, uint32_t count,
                               uint32_t values[LANES]) {
    load_bits(view, offset, count, values);
    if (view->dtype == DTYPE_F32) {
        EACH_LANE values[lane] = decode_integer(DTYPE_F32, values[lane]);
    } else if (view->dtype == DTYPE_S8) {
        EACH_LANE values[lane] = decode_integer(DTYPE_S8, values[lane]);
    }
}

KERNEL_CODE void load_floats(const struct view *view, uint32_t offset, uint32_t count,
                             float values[LANES]) {
    uint32_t bits[LANES];
    load_bits(view, offset, count, bits);
    decode_lanes(view->dtype, bits, values);
}

KERNEL_CODE void store_floats(const struct view *view, uint32_t offset, uint32_t count,
                              const float values[LANES]) {
    uint32_t bits[LANES];
    switch (view->dtype) {
    case DTYPE_BF16: EACH_LANE bits[lane] = encode(DTYPE_BF16, values[lane]); break;
    case DTYPE_F16: EACH_LANE bits[lane] = encode(DTYPE_F16, values[lane]); break;
    case DTYPE_S32: EACH_LANE bits[lane] = encode(DTYPE_S32, values[lane]); break;
    case DTYPE_S8: EACH_LANE bits[lane] = encode(DTYPE_S8, values[lane]); break;
    case DTYPE_U8: EACH_LANE bits[lane] = encode(DTYPE_U8, values[lane]); break;
    default: EACH_LANE bits[lane] = encode(DTYPE_F32, values[lane]); break;
    }
    if (view->is_aligned && count == LANES) {
        store_vector(view, offset, bits);
        return;
    }
    EACH_LANE {
        if (lane < count)
            store_one(view, offset + lane * view->strides[0], bits[lane]);
    }
}
