// A tile of a contraction's output, and the panels of both factors that GEMM makes it from.
#pragma once

#include "ref/blas.h"
#include "ref/integer_gemm.h"
#include "ref/unfolding.h"

enum {
    TILE_ROWS = 512,
    TILE_COLUMNS = RUN_LENGTH,
    TILE_AREA = 128 * 1024,
    PANEL_DEPTH = 128,
    MOST_UNFOLDINGS = 64,
};

// What the panels hold. The narrow kinds are for factors whose products add up exactly in them.
enum panels {
    PANELS_F64,
    PANELS_DIRECT, // f64, with too few rows for GEMM, and no right panel
    PANELS_F32,
    PANELS_QUANTA, // 16-bit integers; see struct line
};

// Here a column is a pair of the contraction's column and position, and a term is a pair of
// depth and tap.
struct tiling {
    const struct contraction *contraction;
    const struct blas *blas;
    integer_gemm_function *integer_gemm;
    enum panels panels;
    int64_t positions, taps, terms, columns;
    int64_t tile_rows, tile_columns, panel_depth;
    int64_t row_tiles, column_tiles;
    bool is_plain;       // no window: the position is the right factor's coordinate
    bool is_transposed;  // the right factor is read along its terms, and so its panel is laid out
    int64_t exact_terms; // how many products add up exactly in a narrow product
};

struct tile {
    _Alignas(64) double left_norms[TILE_ROWS], right_norms[TILE_COLUMNS];
    struct recent_attributes recent; // of the right factor
    int64_t batch, row, column, rows, columns;
    int64_t left_start, right_start;
    int64_t position, column_start; // of the first column
    void *left, *right;
    double *product;
    void *narrow_product; // f32 or 32-bit integers, of the panels that are not yet in `product`
    struct unfolding *unfoldings; // for the taps, or the positions, that were used last
};

// Unfolds `terms` terms from `term` on into the tile's panels, less the zero points, and adds their
// squares to its norms. For quanta they are squares of those, and GEMM adds the right ones.
void tile_load_panels(const struct tiling *tiling, struct tile *tile, int64_t term, int64_t terms);

// The same with no right panel: each line of that is multiplied at once, and added to the product.
void tile_add_directly(const struct tiling *tiling, struct tile *tile, int64_t term, int64_t terms);
