#include "ref/tile.h"

#include "base/number.h"

enum { AHEAD = 4 }; // rows that are prefetched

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

void tile_load_panels(const struct tiling *tiling, struct tile *tile, int64_t term, int64_t terms) {
    load_left_panel(tiling, tile, term, terms);
    if (tiling->is_transposed)
        load_transposed_panel(tiling, tile, term, terms);
    else
        load_right_panel(tiling, tile, term, terms);
}
