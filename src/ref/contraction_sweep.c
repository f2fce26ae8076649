// The contraction's fast path. Each thread unfolds tiles of both factors into panels,
// multiplies them with a single-threaded GEMM, and hands the rows on while they are in cache.
#include "ref/contraction.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "ref/blas.h"

enum {
    TILE_ROWS = 512,
    TILE_COLUMNS = RUN_LENGTH,
    TILE_AREA = 128 * 1024,
    PANEL_DEPTH = 128,
    CACHED_TAPS = 64,
    AHEAD = 4, // rows
};

// Here a column is a pair of the contraction's column and position, and a term is a pair of
// depth and tap.
struct tiling {
    const struct contraction *contraction;
    const struct blas *blas;
    int64_t positions, taps, terms, columns;
    int64_t tile_rows, tile_columns, panel_depth;
    int64_t row_tiles, column_tiles;
    bool is_plain;      // no window: the position is the right factor's coordinate
    bool is_transposed; // plain, and the right factor's terms are adjacent, so its panel is too
    bool is_narrow;     // panels hold f32
};

struct tile {
    int64_t batch, row, column, rows, columns;
    int64_t left_start, right_start;
    double *left, *right, *product;
    float *narrow_product; // of one pair of narrow panels
    double left_norms[TILE_ROWS], right_norms[TILE_COLUMNS];
    // The right factor's offset for each column, or -1, for the taps that were used last.
    int64_t *offsets;
    int64_t cached_tap[CACHED_TAPS];
};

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

VECTORIZED static double sum_squares(const double *values, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += values[i] * values[i];
    return sum;
}

VECTORIZED static void add_squares(const double *values, int64_t count, double *restrict sums) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += values[i] * values[i];
}

static void load_left_row(const struct tiling *tiling, int64_t start, int64_t term, int64_t count,
                          double *values) {
    const struct factor *left = &tiling->contraction->left;
    const struct tensor *tensor = &left->values;
    const int64_t taps = tiling->taps;
    if (taps == 1 || left->depth_stride == taps) {
        const int64_t stride = taps == 1 ? left->depth_stride : 1;
        dtype_load(tensor->dtype, tensor->data, start + term * stride, stride, count, values);
    } else {
        for (int64_t done = 0, length = 0; done < count; done += length) {
            const int64_t tap = (term + done) % taps;
            length = number_min(taps - tap, count - done);
            dtype_load(tensor->dtype, tensor->data,
                       start + (term + done) / taps * left->depth_stride + tap, 1, length,
                       values + done);
        }
    }
    vector_add(values, count, -left->zero_point);
}

static void load_plain_right_row(const struct tiling *tiling, const struct tile *tile,
                                 int64_t start, double *values) {
    const struct factor *right = &tiling->contraction->right;
    for (int64_t done = 0, length = 0; done < tile->columns; done += length) {
        const int64_t position = (tile->column + done) % tiling->positions;
        const int64_t column = (tile->column + done) / tiling->positions;
        length = number_min(tiling->positions - position, tile->columns - done);
        dtype_load(right->values.dtype, right->values.data,
                   start + column * right->free_stride + position * right->slide_stride,
                   right->slide_stride, length, values + done);
    }
    vector_add(values, tile->columns, -right->zero_point);
}

static const int64_t *offsets_for_tap(const struct tiling *tiling, struct tile *tile, int64_t tap) {
    const struct contraction *contraction = tiling->contraction;
    const struct slide *width = &contraction->slides[SPATIAL_AXES - 1];
    int64_t *offsets = tile->offsets + tap % CACHED_TAPS * tile->columns;
    if (tile->cached_tap[tap % CACHED_TAPS] == tap)
        return offsets;
    tile->cached_tap[tap % CACHED_TAPS] = tap;

    // The other axes are worked out once for each line along the width.
    const struct slide *depth = &contraction->slides[0];
    const struct slide *height = &contraction->slides[1];
    for (int64_t i = 0; i < tile->columns;) {
        const int64_t line = (tile->column + i) / width->positions;
        const int64_t plane = line / height->positions;
        const int64_t z =
            contraction_slide(depth, plane % depth->positions, tap / width->taps / height->taps);
        const int64_t y =
            contraction_slide(height, line % height->positions, tap / width->taps % height->taps);
        const int64_t start = plane / depth->positions * contraction->right.free_stride;
        const int64_t width_tap = tap % width->taps;
        for (int64_t position = (tile->column + i) % width->positions;
             position < width->positions && i < tile->columns; position++, i++) {
            const int64_t x = contraction_slide(width, position, width_tap);
            const int64_t at = (z * height->size + y) * width->size + x;
            offsets[i] =
                z < 0 || y < 0 || x < 0 ? -1 : start + at * contraction->right.slide_stride;
        }
    }
    return offsets;
}

static inline __attribute__((always_inline)) void
gather_as(enum dtype dtype, const struct factor *right, int64_t start, const int64_t *offsets,
          int64_t count, double *restrict values) {
    struct tensor tensor;
    tensor.dtype = dtype;
    tensor.data = right->values.data;
    const double zero_point = right->zero_point;
    for (int64_t i = 0; i < count; i++)
        values[i] = offsets[i] < 0 ? 0 : tensor_get(&tensor, start + offsets[i]) - zero_point;
}

// The common types get a loop each, with the type test folded away.
static void gather(const struct factor *right, int64_t start, const int64_t *offsets, int64_t count,
                   double *values) {
    switch (right->values.dtype) {
    case DTYPE_F32: gather_as(DTYPE_F32, right, start, offsets, count, values); break;
    case DTYPE_S8: gather_as(DTYPE_S8, right, start, offsets, count, values); break;
    case DTYPE_U8: gather_as(DTYPE_U8, right, start, offsets, count, values); break;
    default: gather_as(right->values.dtype, right, start, offsets, count, values); break;
    }
}

VECTORIZED static void narrow(const double *values, int64_t count, float *restrict narrowed) {
    for (int64_t i = 0; i < count; i++)
        narrowed[i] = (float)values[i];
}

VECTORIZED static void widen(const float *values, int64_t count, bool adds, double *restrict sums) {
    for (int64_t i = 0; i < count; i++)
        sums[i] = (adds ? sums[i] : 0) + (double)values[i];
}

// Rows lie too far apart for the processor to see the next one coming.
static void prefetch(const struct factor *factor, int64_t start, int64_t count) {
    enum { LINE = 64 };
    const int64_t size = dtype_size(factor->values.dtype);
    const char *data = (const char *)factor->values.data + start * size;
    for (int64_t offset = 0; offset < count * size; offset += LINE)
        __builtin_prefetch(data + offset);
}

// A row of a narrow panel is made in `spare`, and then stored.
static void load_left_panel(const struct tiling *tiling, struct tile *tile, int64_t term,
                            int64_t terms) {
    const struct factor *left = &tiling->contraction->left;
    double spare[2 * PANEL_DEPTH];
    for (int64_t row = 0; row < tile->rows; row++) {
        const int64_t start = tile->left_start + (tile->row + row) * left->free_stride;
        double *values = tiling->is_narrow ? spare : tile->left + row * terms;
        if (left->depth_stride == tiling->taps && row + AHEAD < tile->rows)
            prefetch(left, start + AHEAD * left->free_stride + term, terms);
        load_left_row(tiling, start, term, terms, values);
        tile->left_norms[row] += sum_squares(values, terms);
        if (tiling->is_narrow)
            narrow(values, terms, (float *)tile->left + row * terms);
    }
}

static void load_transposed_panel(const struct tiling *tiling, struct tile *tile, int64_t term,
                                  int64_t terms) {
    const struct factor *right = &tiling->contraction->right;
    double spare[2 * PANEL_DEPTH];
    for (int64_t column = 0; column < tile->columns; column++) {
        const int64_t start =
            tile->right_start + (tile->column + column) * right->slide_stride + term;
        double *values = tiling->is_narrow ? spare : tile->right + column * terms;
        if (column + AHEAD < tile->columns)
            prefetch(right, start + AHEAD * right->slide_stride, terms);
        dtype_load(right->values.dtype, right->values.data, start, 1, terms, values);
        vector_add(values, terms, -right->zero_point);
        tile->right_norms[column] += sum_squares(values, terms);
        if (tiling->is_narrow)
            narrow(values, terms, (float *)tile->right + column * terms);
    }
}

static void load_right_panel(const struct tiling *tiling, struct tile *tile, int64_t term,
                             int64_t terms) {
    const struct factor *right = &tiling->contraction->right;
    const int64_t position = tile->column % tiling->positions;
    const int64_t first = tile->column / tiling->positions * right->free_stride + position;
    double spare[TILE_COLUMNS];
    for (int64_t i = 0; i < terms; i++) {
        const int64_t start = tile->right_start + (term + i) / tiling->taps * right->depth_stride;
        double *values = tiling->is_narrow ? spare : tile->right + i * tile->columns;
        if (tiling->is_plain && right->slide_stride == 1 && term + i + AHEAD < tiling->terms)
            prefetch(right, start + AHEAD * right->depth_stride + first,
                     number_min(tile->columns, tiling->positions - position));
        if (tiling->is_plain)
            load_plain_right_row(tiling, tile, start, values);
        else
            gather(right, start, offsets_for_tap(tiling, tile, (term + i) % tiling->taps),
                   tile->columns, values);
        add_squares(values, tile->columns, tile->right_norms);
        if (tiling->is_narrow)
            narrow(values, tile->columns, (float *)tile->right + i * tile->columns);
    }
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
        load_left_panel(tiling, tile, term, terms);
        (tiling->is_transposed ? load_transposed_panel : load_right_panel)(tiling, tile, term,
                                                                           terms);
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

bool contraction_sweep(const void *core, core_sink *sink, void *context) {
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
