// A thread's rows of LANES neighbouring elements, in whole vectors where they are aligned. Each
// test of a type stands outside the loop over lanes, and goes the same way for all threads.
#pragma once

#include "backend/cuda/kernels/elements.h"

// The elements of one thread. `rows` and `is_dense` are constants of the entry point, so that loops
// unroll and unused paths go.
struct tile {
    uint32_t rows;
    uint32_t count; // of the lanes in each row that are inside the tensor
    bool is_dense;  // the job meets `map_is_dense`
};

enum { TILE_LANES = ROWS * LANES };

#define EACH_ROW UNROLLED for (uint32_t row = 0; row < tile.rows; row++)
#define EACH_LANE_OF_ROW UNROLLED for (uint32_t lane = 0; lane < LANES; lane++)
#define EACH_LANE UNROLLED for (uint32_t lane = 0; lane < tile.rows * LANES; lane++)

KERNEL_CODE bool is_in_vectors(const struct view *view, struct tile tile) {
    return tile.is_dense || (view->is_aligned && tile.count == LANES);
}

KERNEL_CODE void load_vector(const char *data, uint32_t width, uint32_t offset,
                             uint32_t bits[LANES]) {
    if (width == 4) {
        const struct sixteen_bytes all = ((const struct sixteen_bytes *)data)[offset / LANES];
        EACH_LANE_OF_ROW bits[lane] = all.words[lane];
    } else if (width == 2) {
        const struct eight_bytes all = ((const struct eight_bytes *)data)[offset / LANES];
        EACH_LANE_OF_ROW bits[lane] = all.words[lane / 2] >> lane % 2 * 16 & 0xFFFF;
    } else {
        const struct four_bytes all = ((const struct four_bytes *)data)[offset / LANES];
        EACH_LANE_OF_ROW bits[lane] = all.word >> lane * 8 & 0xFF;
    }
}

KERNEL_CODE void store_vector(char *data, uint32_t width, uint32_t offset,
                              const uint32_t bits[LANES]) {
    if (width == 4) {
        ((struct sixteen_bytes *)data)[offset / LANES] =
            (struct sixteen_bytes){{bits[0], bits[1], bits[2], bits[3]}};
    } else if (width == 2) {
        ((struct eight_bytes *)data)[offset / LANES] =
            (struct eight_bytes){{bits[0] | bits[1] << 16, bits[2] | bits[3] << 16}};
    } else {
        ((struct four_bytes *)data)[offset / LANES] =
            (struct four_bytes){bits[0] | bits[1] << 8 | bits[2] << 16 | bits[3] << 24};
    }
}

// A load that follows another waits for memory a second time, unless its rows are on their way.
KERNEL_CODE void prefetch_rows(const struct view *view, uint32_t offset, struct tile tile) {
    EACH_ROW PREFETCH(view->data +
                      (size_t)(offset + row * view->row_stride) * width_of(view->dtype));
}

// Lanes that are outside the tensor get its last element again.
KERNEL_CODE void load_rows(const struct view *view, uint32_t width, uint32_t offset,
                           struct tile tile, uint32_t bits[TILE_LANES]) {
    if (view->strides[0] == 0) {
        EACH_ROW {
            const uint32_t only = load_element(view->data, width, offset + row * view->row_stride);
            EACH_LANE_OF_ROW bits[row * LANES + lane] = only;
        }
        return;
    }
    if (is_in_vectors(view, tile)) {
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
    if (is_in_vectors(view, tile)) {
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
    if (width_of(view->dtype) == 4) {
        load_rows(view, 4, offset, tile, bits);
    } else if (width_of(view->dtype) == 2) {
        load_rows(view, 2, offset, tile, bits);
    } else {
        load_rows(view, 1, offset, tile, bits);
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

// With a constant type, unpacking and conversion merge into few instructions.
KERNEL_CODE void load_as(enum dtype dtype, const struct view *view, uint32_t offset,
                         struct tile tile, float values[TILE_LANES]) {
    uint32_t bits[TILE_LANES];
    load_rows(view, width_of(dtype), offset, tile, bits);
    EACH_LANE values[lane] = decode(dtype, bits[lane]);
}

KERNEL_CODE void store_as(enum dtype dtype, const struct view *view, uint32_t offset,
                          struct tile tile, const float values[TILE_LANES]) {
    uint32_t bits[TILE_LANES];
    EACH_LANE bits[lane] = encode(dtype, values[lane]);
    store_rows(view, width_of(dtype), offset, tile, bits);
}

KERNEL_CODE void load_floats(const struct view *view, uint32_t offset, struct tile tile,
                             float values[TILE_LANES]) {
    if (view->dtype == DTYPE_F32) {
        load_as(DTYPE_F32, view, offset, tile, values);
        return;
    }
    switch (view->dtype) {
    case DTYPE_BF16: load_as(DTYPE_BF16, view, offset, tile, values); break;
    case DTYPE_F16: load_as(DTYPE_F16, view, offset, tile, values); break;
    case DTYPE_S8: load_as(DTYPE_S8, view, offset, tile, values); break;
    case DTYPE_U8: load_as(DTYPE_U8, view, offset, tile, values); break;
    default: load_as(DTYPE_S32, view, offset, tile, values); break;
    }
}

KERNEL_CODE void store_floats(const struct view *view, uint32_t offset, struct tile tile,
                              const float values[TILE_LANES]) {
    switch (view->dtype) {
    case DTYPE_BF16: store_as(DTYPE_BF16, view, offset, tile, values); break;
    case DTYPE_F16: store_as(DTYPE_F16, view, offset, tile, values); break;
    case DTYPE_S32: store_as(DTYPE_S32, view, offset, tile, values); break;
    case DTYPE_S8: store_as(DTYPE_S8, view, offset, tile, values); break;
    case DTYPE_U8: store_as(DTYPE_U8, view, offset, tile, values); break;
    default: store_as(DTYPE_F32, view, offset, tile, values); break;
    }
}
