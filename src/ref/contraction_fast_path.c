// The contraction's fast path. Each thread unfolds tiles of both factors into panels,
// multiplies them with a single-threaded GEMM, and hands the rows on while they are in cache.
#include "ref/contraction.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "ref/tile.h"

// The size that cuts `total` into equal pieces of at most `most`.
static int64_t even_piece(int64_t total, int64_t most) {
    return total ? number_divide_up(total, number_divide_up(total, most)) : 1;
}

// The largest magnitude of a factor of 8-bit integers, or infinity for any other.
static double reach_of(const struct factor *factor) {
    const struct dtype_info *type = dtype_info(factor->values.dtype);
    return type->is_integer && type->bits <= 8 ? greater(fabs(type->highest - factor->zero_point),
                                                         fabs(type->lowest - factor->zero_point))
                                               : (double)INFINITY;
}

// In f32, which is twice as fast, sums of whole numbers are just as exact while they stay below
// 2^24.
static bool is_exact_in_f32(const struct contraction *contraction, int64_t terms) {
    return reach_of(&contraction->left) * reach_of(&contraction->right) * (double)terms <= 0x1p24 &&
           contraction->left.zero_point == floor(contraction->left.zero_point) &&
           contraction->right.zero_point == floor(contraction->right.zero_point);
}

static struct tiling plan_tiles(const struct contraction *contraction) {
    struct tiling tiling = {
        .contraction = contraction,
        .blas = blas_load(),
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
    tiling.is_transposed = tiling.is_plain && contraction->columns == 1 &&
                           contraction->right.depth_stride == 1 &&
                           contraction->right.slide_stride > 1;
    tiling.is_narrow =
        contraction->rows >= 16 && is_exact_in_f32(contraction, 2 * (int64_t)PANEL_DEPTH);
    tiling.panel_depth = even_piece(tiling.terms, tiling.is_narrow ? 2 * PANEL_DEPTH : PANEL_DEPTH);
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

VECTORIZED static void widen(const float *values, int64_t count, bool adds, double *restrict sums) {
    for (int64_t i = 0; i < count; i++)
        sums[i] = (adds ? sums[i] : 0) + (double)values[i];
}

// For a row or two, GEMM would spend more on repacking the right panel than on multiplying.
static void multiply_panels(const struct tiling *tiling, struct tile *tile, int terms,
                            double keep) {
    const int columns = (int)tile->columns;
    const bool transposed = tiling->is_transposed;
    const int length = transposed ? terms : columns;
    if (tiling->is_narrow) {
        tiling->blas->sgemm(CblasRowMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans,
                            (int)tile->rows, columns, terms, 1, (float *)tile->left, terms,
                            (float *)tile->right, length, 0, tile->narrow_product, columns);
        widen(tile->narrow_product, tile->rows * columns, keep != 0, tile->product);
        return;
    }
    if (tile->rows > 2) {
        tiling->blas->dgemm(CblasRowMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans,
                            (int)tile->rows, columns, terms, 1, tile->left, terms, tile->right,
                            length, keep, tile->product, columns);
        return;
    }
    if (keep == 0)
        vector_fill(tile->product, tile->rows * columns, 0);
    for (int64_t row = 0; row < tile->rows; row++)
        tiling->blas->dgemv(CblasRowMajor, transposed ? CblasNoTrans : CblasTrans,
                            transposed ? columns : terms, length, 1, tile->right, length,
                            tile->left + row * terms, 1, 1, tile->product + row * columns, 1);
}

static void multiply_tile(const struct tiling *tiling, struct tile *tile) {
    memset(tile->left_norms, 0, (size_t)tile->rows * sizeof(double));
    memset(tile->right_norms, 0, (size_t)tile->columns * sizeof(double));
    memset(tile->cached_tap, -1, sizeof tile->cached_tap);
    if (tiling->terms == 0)
        vector_fill(tile->product, tile->rows * tile->columns, 0);
    for (int64_t term = 0; term < tiling->terms; term += tiling->panel_depth) {
        const int terms = (int)number_min(tiling->panel_depth, tiling->terms - term);
        tile_load_panels(tiling, tile, term, terms);
        multiply_panels(tiling, tile, terms, term > 0);
    }
    for (int64_t column = 0; column < tile->columns; column++)
        tile->right_norms[column] = sqrt(tile->right_norms[column]);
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
        double errors[TILE_COLUMNS];
        bound_errors(&contraction->model, sums, sqrt(tile->left_norms[row]), tile->right_norms,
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

static void place_tile(const struct tiling *tiling, int64_t index, struct tile *tile) {
    const struct contraction *contraction = tiling->contraction;
    tile->row = index % tiling->row_tiles * tiling->tile_rows;
    index /= tiling->row_tiles;
    tile->column = index % tiling->column_tiles * tiling->tile_columns;
    tile->batch = index / tiling->column_tiles;
    tile->rows = number_min(tiling->tile_rows, contraction->rows - tile->row);
    tile->columns = number_min(tiling->tile_columns, tiling->columns - tile->column);
    tile->left_start = contraction_batch_offset(contraction, &contraction->left, tile->batch);
    tile->right_start = contraction_batch_offset(contraction, &contraction->right, tile->batch);
}

static void *new_panel(int64_t rows, int64_t columns) {
    return memory_resize(NULL, (size_t)(rows * columns), sizeof(double));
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
        tile.narrow_product =
            new_panel(tiling.is_narrow ? (tiling.tile_rows + 1) / 2 : 0, tiling.tile_columns);
        tile.left = new_panel(tiling.tile_rows, tiling.panel_depth);
        tile.right = new_panel(tiling.panel_depth, tiling.tile_columns);
        tile.product = new_panel(tiling.tile_rows, tiling.tile_columns);
        tile.offsets = new_panel(number_min(tiling.taps, CACHED_TAPS), tiling.tile_columns);
#pragma omp for schedule(dynamic) nowait
        for (int64_t index = 0; index < tiles; index++) {
            place_tile(&tiling, index, &tile);
            multiply_tile(&tiling, &tile);
            emit_tile(&tiling, &tile, sink, context);
        }
        free(tile.left);
        free(tile.right);
        free(tile.product);
        free(tile.offsets);
        free(tile.narrow_product);
    }
    return true;
}
