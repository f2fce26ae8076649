// A thread's rows of LANES neighbouring elements, in whole vectors where they are aligned. Each
// test of a type stands outside the loop over lanes, and goes the same way for all threads.
#pragma once

#include "backend/cuda/kernels/elements.h"

// The elements of one thread. `rows` is a constant of the entry point, so that loops unroll.
struct tile {
    uint32_t rows;
    uint32_t count; // of the lanes in each row that are inside the tensor
};

enum { TILE_LANES = ROWS * LANES };

#define EACH_ROW UNROLLED for (uint32_t row = 0; row < tile.rows; row++)
#define EACH_LANE_OF_ROW UNROLLED for (uint32_t lane = 0; lane < LANES; lane++)
#define EACH_LANE UNROLLED for (uint32_t lane = 0; lane < tile.rows * LANES; lane++)

// Whether a thread has one value of the view for all its elements.
KERNEL_CODE bool is_uniform(const struct view *view) {
    return view->strides[0] == 0 && view->row_stride == 0;
}

KERNEL_CODE void load_vector(const char *data, uint32_t width, uint32_t offset,
                             uint32_t bits[LANES]) {
    if (width == 4) {
        const struct sixteen_bytes *at = (const struct sixteen_bytes *)data + offset / 4;
        const struct sixteen_bytes parts[2] = {at[0], at[1]};
        EACH_LANE_OF_ROW bits[lane] = parts[lane / 4].words[lane % 4];
    } else if (width == 2) {
        const struct sixteen_bytes all = ((const struct sixteen_bytes *)data)[offset / 8];
        EACH_LANE_OF_ROW bits[lane] = all.words[lane / 2] >> lane % 2 * 16 & 0xFFFF;
    } else {
        const struct eight_bytes all = ((const struct eight_bytes *)data)[offset / 8];
        EACH_LANE_OF_ROW bits[lane] = all.words[lane / 4] >> lane % 4 * 8 & 0xFF;
    }
}

KERNEL_CODE void store_vector(char *data, uint32_t width, uint32_t offset,
                              const uint32_t bits[LANES]) {
    struct sixteen_bytes parts[2] = {{{0}}, {{0}}};
    if (width == 4) {
        EACH_LANE_OF_ROW parts[lane / 4].words[lane % 4] = bits[lane];
        ((struct sixteen_bytes *)data)[offset / 4] = parts[0];
        ((struct sixteen_bytes *)data)[offset / 4 + 1] = parts[1];
    } else if (width == 2) {
        EACH_LANE_OF_ROW parts[0].words[lane / 2] |= bits[lane] << lane % 2 * 16;
        ((struct sixteen_bytes *)data)[offset / 8] = parts[0];
    } else {
        struct eight_bytes all = {{0}};
        EACH_LANE_OF_ROW all.words[lane / 4] |= bits[lane] << lane % 4 * 8;
        ((struct eight_bytes *)data)[offset / 8] = all;
    }
}

// Lanes that are outside the tensor get its last element again.
KERNEL_CODE void load_rows(const struct view *view, uint32_t width, uint32_t offset,
                           struct tile tile, uint32_t bits[TILE_LANES]) {
    if (view->is_aligned && tile.count == LANES) {
        EACH_ROW load_vector(view->data, width, offset + row * view->row_stride,
                             &bits[(size_t)row * LANES]);
        return;
    }
    EACH_LANE {
        const uint32_t column = lane % LANES < tile.count ? lane % LANES : tile.count - 1;
        bits[lane] =
            load_element(view->data, width,
                         offset + lane / LANES * view->row_stride + column * view->strides[0]);
    }
}

KERNEL_CODE void store_rows(const struct view *view, uint32_t width, uint32_t offset,
                            struct tile tile, const uint32_t bits[TILE_LANES]) {
    if (view->is_aligned && tile.count == LANES) {
        EACH_ROW store_vector(view->data, width, offset + row * view->row_stride,
                              &bits[(size_t)row * LANES]);
        return;
    }
    EACH_LANE {
        if (lane % LANES < tile.count)
            store_element(view->data, width,
                          offset + lane / LANES * view->row_stride +
                              lane % LANES * view->strides[0],
                          bits[lane]);
    }
}

KERNEL_CODE void load_bits(const struct view *view, uint32_t offset, struct tile tile,
                           uint32_t bits[TILE_LANES]) {
    if (is_uniform(view)) {
        const uint32_t only = load_one(view, offset);
        EACH_LANE bits[lane] = only;
    } else if (width_of(view->dtype) == 4) {
        load_rows(view, 4, offset, tile, bits);
    } else if (width_of(view->dtype) == 2) {
        load_rows(view, 2, offset, tile, bits);
    } else {
        load_rows(view, 1, offset, tile, bits);
    }
}

KERNEL_CODE void decode_lanes(enum dtype dtype, struct tile tile, const uint32_t bits[TILE_LANES],
                              float values[TILE_LANES]) {
    switch (dtype) {
    case DTYPE_F32: EACH_LANE values[lane] = decode(DTYPE_F32, bits[lane]); break;
    case DTYPE_BF16: EACH_LANE values[lane] = decode(DTYPE_BF16, bits[lane]); break;
    case DTYPE_F16: EACH_LANE values[lane] = decode(DTYPE_F16, bits[lane]); break;
    case DTYPE_S8: EACH_LANE values[lane] = decode(DTYPE_S8, bits[lane]); break;
    default: EACH_LANE values[lane] = decode(DTYPE_S32, bits[lane]); break;
    }
}

KERNEL_CODE void load_integers(const struct view *view, uint32_t offset, struct tile tile,
                               uint32_t values[TILE_LANES]) {
    load_bits(view, offset, tile, values);
    if (view->dtype == DTYPE_F32) {
        EACH_LANE values[lane] = decode_integer(DTYPE_F32, values[lane]);
    } else if (view->dtype == DTYPE_S8) {
        EACH_LANE values[lane] = decode_integer(DTYPE_S8, values[lane]);
    }
}

KERNEL_CODE void load_floats(const struct view *view, uint32_t offset, struct tile tile,
                             float values[TILE_LANES]) {
    uint32_t bits[TILE_LANES];
    if (is_uniform(view)) {
        const float only = decode(view->dtype, load_one(view, offset));
        EACH_LANE values[lane] = only;
        return;
    }
    load_bits(view, offset, tile, bits);
    decode_lanes(view->dtype, tile, bits, values);
}

KERNEL_CODE void store_floats(const struct view *view, uint32_t offset, struct tile tile,
                              const float values[TILE_LANES]) {
    uint32_t bits[TILE_LANES];
    switch (view->dtype) {
    case DTYPE_BF16: EACH_LANE bits[lane] = encode(DTYPE_BF16, values[lane]); break;
    case DTYPE_F16: EACH_LANE bits[lane] = encode(DTYPE_F16, values[lane]); break;
    case DTYPE_S32: EACH_LANE bits[lane] = encode(DTYPE_S32, values[lane]); break;
    case DTYPE_S8: EACH_LANE bits[lane] = encode(DTYPE_S8, values[lane]); break;
    case DTYPE_U8: EACH_LANE bits[lane] = encode(DTYPE_U8, values[lane]); break;
    default: EACH_LANE bits[lane] = encode(DTYPE_F32, values[lane]); break;
    }
    if (width_of(view->dtype) == 4)
        store_rows(view, 4, offset, tile, bits);
    else if (width_of(view->dtype) == 2)
        store_rows(view, 2, offset, tile, bits);
    else
        store_rows(view, 1, offset, tile, bits);
}
