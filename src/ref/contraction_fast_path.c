// The contraction's fast path. Each thread unfolds tiles of both factors into panels,
// multiplies them with a single-threaded GEMM or, for a few rows, directly, and hands the rows on
// while they are in cache.
#include "ref/contraction.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "ref/tile.h"

enum { CACHE_LINE = 64 };

// The size that cuts `total` into equal pieces of at most `most`.
static int64_t even_piece(int64_t total, int64_t most) {
    return total ? number_divide_up(total, number_divide_up(total, most)) : 1;
}

// With no more rows than this, GEMM would spend more on repacking the right panel than on
// multiplying. With fewer terms in a panel, widening its sums would cost what a narrow type saves.
enum { MOST_DIRECT_ROWS = 4, LEAST_NARROW_ROWS = 16, LEAST_NARROW_DEPTH = 96 };

// Sums are just as exact in 32-bit integers while they stay under 2^31 quanta, and in f32 within
// 2^24 of them.
static void choose_panels(struct tiling *tiling) {
    const struct contraction *contraction = tiling->contraction;
    const double left = factor_reach(&contraction->left);
    const double right = factor_reach(&contraction->right);
    const int64_t in_integers = (int64_t)(INT32_MAX / (left * right));
    const int64_t in_f32 = (int64_t)(0x1p24 / (left * right));
    int64_t depth = PANEL_DEPTH;
    if (tiling->integer_gemm && greater(left, right) <= INT16_MAX &&
        in_integers >= LEAST_NARROW_DEPTH) {
        tiling->panels = PANELS_QUANTA;
        tiling->exact_terms = in_integers;
        depth = number_min(in_integers, INTEGER_GEMM_DEPTH);
    } else if (contraction->rows <= MOST_DIRECT_ROWS) {
        tiling->panels = PANELS_DIRECT;
        depth = RUN_LENGTH;
    } else if (contraction->rows >= LEAST_NARROW_ROWS && in_f32 >= LEAST_NARROW_DEPTH) {
        tiling->panels = PANELS_F32;
        tiling->exact_terms = in_f32;
        depth = number_min(in_f32, 2 * (int64_t)PANEL_DEPTH);
    }
    tiling->panel_depth = even_piece(tiling->terms, depth);
}

static struct tiling plan_tiles(const struct contraction *contraction) {
    struct tiling tiling = {
        .contraction = contraction,
        .blas = blas_load(),
        .integer_gemm = integer_gemm_find(),
        .positions = contraction_positions(contraction),
        .taps = contraction_taps(contraction),
        .is_plain = true,
    };
    tiling.terms = contraction->depth * tiling.taps;
    tiling.columns = contraction->columns * tiling.positions;
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        const struct slide *slide = &contraction->slides[axis];
        tiling.is_plain = tiling.is_plain && slide->taps == 1 && slide->offset == 0 &&
                          slide->position_step == 1 && slide->divisor == 1 &&
                          slide->positions == slide->size;
    }
    // The gradient of weights has few positions, and long lines of taps.
    const struct slide *width = &contraction->slides[SPATIAL_AXES - 1];
    tiling.is_transposed = tiling.is_plain ? contraction->columns == 1 &&
                                                 contraction->right.depth_stride == 1 &&
                                                 contraction->right.slide_stride > 1
                                           : width->taps > width->positions && width->divisor == 1;
    choose_panels(&tiling);
    tiling.tile_rows = even_piece(contraction->rows, TILE_ROWS);
    tiling.tile_columns =
        even_piece(tiling.columns, number_min(TILE_COLUMNS, TILE_AREA / tiling.tile_rows));

    // Smaller tiles, until the threads can share them evenly.
    const int64_t threads = omp_get_max_threads();
    for (;;) {
        tiling.row_tiles = number_divide_up(contraction->rows, tiling.tile_rows);
        tiling.column_tiles = number_divide_up(tiling.columns, tiling.tile_columns);
        const int64_t tiles =
            shape_count(&contraction->batch) * tiling.row_tiles * tiling.column_tiles;
        const bool by_rows = tiling.tile_rows > tiling.tile_columns;
        int64_t *longer = by_rows ? &tiling.tile_rows : &tiling.tile_columns;
        if (tiles % threads == 0 || tiles >= 4 * threads || *longer < 32)
            return tiling;
        *longer = even_piece(by_rows ? contraction->rows : tiling.columns, *longer - 1);
    }
}

// Moves the narrow product into the whole one.
VECTORIZED static void widen(const struct tiling *tiling, const struct tile *tile, bool adds) {
    const int64_t count = tile->rows * tile->columns;
    double *restrict sums = tile->product;
    if (tiling->panels == PANELS_F32) {
        const float *values = tile->narrow_product;
        for (int64_t i = 0; i < count; i++)
            sums[i] = (adds ? sums[i] : 0) + (double)values[i];
        return;
    }
    const int32_t *quanta = tile->narrow_product;
    const double quantum =
        factor_quantum(&tiling->contraction->left) * factor_quantum(&tiling->contraction->right);
    for (int64_t i = 0; i < count; i++)
        sums[i] = (adds ? sums[i] : 0) + quantum * quanta[i];
}

static void multiply_panels(const struct tiling *tiling, struct tile *tile, int terms, bool adds) {
    const int rows = (int)tile->rows;
    const int columns = (int)tile->columns;
    const enum CBLAS_TRANSPOSE order = tiling->is_transposed ? CblasTrans : CblasNoTrans;
    const int length = tiling->is_transposed ? terms : columns;
    if (tiling->panels == PANELS_QUANTA)
        tiling->integer_gemm(&(struct integer_gemm){rows, columns, terms, tile->left, tile->right,
                                                    tiling->is_transposed, adds,
                                                    tile->narrow_product, tile->right_norms});
    else if (tiling->panels == PANELS_F32)
        tiling->blas->sgemm(CblasRowMajor, CblasNoTrans, order, rows, columns, terms, 1, tile->left,
                            terms, tile->right, length, adds, tile->narrow_product, columns);
    else
        tiling->blas->dgemm(CblasRowMajor, CblasNoTrans, order, rows, columns, terms, 1, tile->left,
                            terms, tile->right, length, adds, tile->product, columns);
}

// Turns sums of squares into norms.
VECTORIZED static void take_roots(const struct tiling *tiling, const struct factor *factor,
                                  double *values, int64_t count) {
    const double unit = tiling->panels == PANELS_QUANTA ? factor_quantum(factor) : 1;
    for (int64_t i = 0; i < count; i++)
        values[i] = unit * sqrt(values[i]);
}

static void multiply_tile(const struct tiling *tiling, struct tile *tile) {
    memset(tile->left_norms, 0, (size_t)tile->rows * sizeof(double));
    memset(tile->right_norms, 0, (size_t)tile->columns * sizeof(double));
    if (tiling->terms == 0 || tiling->panels == PANELS_DIRECT)
        vector_fill(tile->product, tile->rows * tile->columns, 0);
    int64_t widened = 0; // the terms before those of the narrow product
    for (int64_t term = 0; term < tiling->terms; term += tiling->panel_depth) {
        const int64_t end = number_min(term + tiling->panel_depth, tiling->terms);
        if (tiling->panels == PANELS_DIRECT) {
            tile_add_directly(tiling, tile, term, end - term);
            continue;
        }
        tile_load_panels(tiling, tile, term, end - term);
        multiply_panels(tiling, tile, (int)(end - term), term > widened);
        if (tiling->panels != PANELS_F64 &&
            (end == tiling->terms || end + tiling->panel_depth - widened > tiling->exact_terms)) {
            widen(tiling, tile, widened > 0);
            widened = end;
        }
    }
    take_roots(tiling, &tiling->contraction->left, tile->left_norms, tile->rows);
    take_roots(tiling, &tiling->contraction->right, tile->right_norms, tile->columns);
}

VECTORIZED static void bound_errors(const struct error_model *model, const double *sums,
                                    double left, const double *right, int64_t count,
                                    double *restrict errors) {
    const struct error_model copy = *model;
    for (int64_t i = 0; i < count; i++)
        errors[i] = contraction_error(&copy, sums[i], left, right[i]);
}

static void emit_tile(const struct tiling *tiling, const struct tile *tile, core_sink *sink,
                      void *context) {
    const struct contraction *contraction = tiling->contraction;
    const bool adjacent = contraction->column_stride == tiling->positions;
    for (int64_t row = 0; row < tile->rows; row++) {
        const double *sums = tile->product + row * tile->columns;
        _Alignas(64) double errors[TILE_COLUMNS];
        bound_errors(&contraction->model, sums, tile->left_norms[row], tile->right_norms,
                     tile->columns, errors);
        const int64_t start =
            tile->batch * contraction->batch_stride + (tile->row + row) * contraction->row_stride;
        for (int64_t done = 0, length = 0; done < tile->columns; done += length) {
            const int64_t position = (tile->column + done) % tiling->positions;
            const int64_t column = (tile->column + done) / tiling->positions;
            length = tile->columns - done;
            if (!adjacent)
                length = number_min(length, tiling->positions - position);
            sink(context, start + column * contraction->column_stride + position, length,
                 sums + done, errors + done);
        }
    }
}

// Tiles that follow one another share their unfoldings, if there is a window.
static void place_tile(const struct tiling *tiling, int64_t index, struct tile *tile) {
    const struct contraction *contraction = tiling->contraction;
    tile->row = index % tiling->row_tiles * tiling->tile_rows;
    index /= tiling->row_tiles;
    const int64_t batches = shape_count(&contraction->batch);
    tile->column =
        (tiling->is_plain ? index % tiling->column_tiles : index / batches) * tiling->tile_columns;
    tile->batch = tiling->is_plain ? index / tiling->column_tiles : index % batches;
    tile->rows = number_min(tiling->tile_rows, contraction->rows - tile->row);
    tile->columns = number_min(tiling->tile_columns, tiling->columns - tile->column);
    tile->left_start = contraction_batch_offset(contraction, &contraction->left, tile->batch);
    tile->right_start = contraction_batch_offset(contraction, &contraction->right, tile->batch);
    tile->position = tile->column % tiling->positions;
    tile->column_start =
        tile->right_start + tile->column / tiling->positions * contraction->right.free_stride;
}

// Each panel starts on a cache line.
static double *take_panel(double **memory, int64_t count) {
    double *panel = *memory;
    *memory += number_round_up(count, CACHE_LINE / sizeof(double));
    return panel;
}

// Returns the block that holds the tile's panels.
static void *make_panels(const struct tiling *tiling, struct tile *tile) {
    const int64_t area = tiling->tile_rows * tiling->tile_columns;
    const int64_t left = tiling->tile_rows * tiling->panel_depth;
    const int64_t right =
        tiling->panels == PANELS_DIRECT ? 0 : tiling->panel_depth * tiling->tile_columns;
    const int64_t narrow = tiling->exact_terms ? (area + 1) / 2 : 0;
    char *block =
        memory_resize(NULL, (size_t)(area + left + right + narrow + CACHE_LINE), sizeof(double));
    double *rest = (double *)(block + -(uintptr_t)block % CACHE_LINE);
    tile->left = take_panel(&rest, left);
    tile->right = take_panel(&rest, right);
    tile->product = take_panel(&rest, area);
    tile->narrow_product = take_panel(&rest, narrow);
    return block;
}

static struct unfolding *new_unfoldings(const struct tiling *tiling) {
    const int64_t count =
        number_min(tiling->is_transposed ? tiling->positions : tiling->taps, MOST_UNFOLDINGS);
    struct unfolding *unfoldings = memory_resize(NULL, (size_t)count, sizeof *unfoldings);
    for (int64_t i = 0; i < count; i++)
        unfoldings[i].stretch = (struct stretch){0};
    return unfoldings;
}

bool contraction_fast_path(const void *core, core_sink *sink, void *context) {
    const struct tiling tiling = plan_tiles(core);
    const int64_t tiles =
        shape_count(&tiling.contraction->batch) * tiling.row_tiles * tiling.column_tiles;
    if (!tiling.blas)
        return false;
#pragma omp parallel if (tiles > 1)
    {
        struct tile tile;
        void *panels = make_panels(&tiling, &tile);
        tile.recent.zero_points.count = tile.recent.scales.count = 0;
        tile.unfoldings = new_unfoldings(&tiling);
#pragma omp for schedule(dynamic) nowait
        for (int64_t index = 0; index < tiles; index++) {
            place_tile(&tiling, index, &tile);
            multiply_tile(&tiling, &tile);
            emit_tile(&tiling, &tile, sink, context);
        }
        free(panels);
        free(tile.unfoldings);
    }
    return true;
}
