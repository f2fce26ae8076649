#include "ref/tile.h"

#include "base/number.h"

enum { AHEAD = 4 }; // rows that are prefetched

VECTORIZED static void add_squares(const double *values, int64_t count, double *restrict sums) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += values[i] * values[i];
}

VECTORIZED static double sum_products(const double *a, const double *b, int64_t count) {
    enum { LANES = 16 };
    double lanes[LANES] = {0};
    double sum = 0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += a[i + lane] * b[i + lane];
    }
    for (; i < count; i++)
        sum += a[i] * b[i];
#pragma GCC unroll 4
    for (int half = LANES / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    }
    return sum + lanes[0];
}

VECTORIZED static void add_multiple(double factor, const double *values, int64_t count,
                                    double *restrict sums) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += factor * values[i];
}

static void load_left_row(const struct tiling *tiling, int64_t start, int64_t term, int64_t count,
                          double *values) {
    const struct factor *left = &tiling->contraction->left;
    const int64_t taps = tiling->taps;
    if (taps == 1 || left->depth_stride == taps) {
        const int64_t stride = taps == 1 ? left->depth_stride : 1;
        factor_load(left, start + term * stride, stride, count, values);
        return;
    }
    for (int64_t done = 0, length = 0; done < count; done += length) {
        const int64_t tap = (term + done) % taps;
        length = number_min(taps - tap, count - done);
        factor_load(left, start + (term + done) / taps * left->depth_stride + tap, 1, length,
                    values + done);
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

// One term of all the tile's columns.
static void load_right_row(const struct tiling *tiling, struct tile *tile, int64_t term,
                           double *values) {
    const struct factor *right = &tiling->contraction->right;
    const int64_t start = tile->right_start + term / tiling->taps * right->depth_stride;
    if (!tiling->is_plain) {
        const int64_t tap = term % tiling->taps;
        unfolding_load(tiling->contraction,
                       (struct stretch){false, tap, tile->column, tile->columns}, start,
                       &tile->unfoldings[tap % MOST_UNFOLDINGS], values);
        return;
    }
    for (int64_t done = 0, length = 0; done < tile->columns; done += length) {
        const int64_t position = (tile->column + done) % tiling->positions;
        const int64_t first = start +
                              (tile->column + done) / tiling->positions * right->free_stride +
                              position * right->slide_stride;
        length = number_min(tiling->positions - position, tile->columns - done);
        if (right->slide_stride == 1 && term + AHEAD < tiling->terms)
            prefetch(right, first + AHEAD * right->depth_stride, length);
        factor_load(right, first, right->slide_stride, length, values + done);
    }
}

// Some terms of one of the tile's columns.
static void load_right_column(const struct tiling *tiling, struct tile *tile, int64_t column,
                              int64_t term, int64_t terms, double *values) {
    const struct factor *right = &tiling->contraction->right;
    if (!tiling->is_plain) {
        const int64_t position = (tile->column + column) % tiling->positions;
        unfolding_load(tiling->contraction, (struct stretch){true, position, term, terms},
                       tile->right_start +
                           (tile->column + column) / tiling->positions * right->free_stride,
                       &tile->unfoldings[position % MOST_UNFOLDINGS], values);
        return;
    }
    const int64_t start = tile->right_start + (tile->column + column) * right->slide_stride + term;
    if (column + AHEAD < tile->columns)
        prefetch(right, start + AHEAD * right->slide_stride, terms);
    factor_load(right, start, 1, terms, values);
}

// A row of a narrow panel is made in `spare`, and then stored.
static void load_left_panel(const struct tiling *tiling, struct tile *tile, int64_t term,
                            int64_t terms) {
    const struct factor *left = &tiling->contraction->left;
    _Alignas(64) double spare[RUN_LENGTH];
    for (int64_t row = 0; row < tile->rows; row++) {
        const int64_t start = tile->left_start + (tile->row + row) * left->free_stride;
        double *values = tiling->is_narrow ? spare : tile->left + row * terms;
        if (left->depth_stride == tiling->taps && row + AHEAD < tile->rows)
            prefetch(left, start + AHEAD * left->free_stride + term, terms);
        load_left_row(tiling, start, term, terms, values);
        tile->left_norms[row] += sum_products(values, values, terms);
        if (tiling->is_narrow)
            narrow(values, terms, (float *)tile->left + row * terms);
    }
}

// A line of the right panel is a column if that is transposed, and otherwise a row.
static void load_right_line(const struct tiling *tiling, struct tile *tile, int64_t line,
                            int64_t term, int64_t terms, double *values) {
    if (tiling->is_transposed) {
        load_right_column(tiling, tile, line, term, terms, values);
        tile->right_norms[line] += sum_products(values, values, terms);
    } else {
        load_right_row(tiling, tile, term + line, values);
        add_squares(values, tile->columns, tile->right_norms);
    }
}

void tile_load_panels(const struct tiling *tiling, struct tile *tile, int64_t term, int64_t terms) {
    const int64_t lines = tiling->is_transposed ? tile->columns : terms;
    const int64_t length = tiling->is_transposed ? terms : tile->columns;
    _Alignas(64) double spare[RUN_LENGTH];
    load_left_panel(tiling, tile, term, terms);
    for (int64_t line = 0; line < lines; line++) {
        load_right_line(tiling, tile, line, term, terms,
                        tiling->is_narrow ? spare : tile->right + line * length);
        if (tiling->is_narrow)
            narrow(spare, length, (float *)tile->right + line * length);
    }
}

void tile_add_directly(const struct tiling *tiling, struct tile *tile, int64_t term,
                       int64_t terms) {
    _Alignas(64) double values[RUN_LENGTH];
    load_left_panel(tiling, tile, term, terms);
    for (int64_t line = 0; line < (tiling->is_transposed ? tile->columns : terms); line++) {
        load_right_line(tiling, tile, line, term, terms, values);
        for (int64_t row = 0; row < tile->rows; row++) {
            const double *left = tile->left + row * terms;
            double *sums = tile->product + row * tile->columns;
            if (tiling->is_transposed)
                sums[line] += sum_products(left, values, terms);
            else
                add_multiple(left[line], values, tile->columns, sums);
        }
    }
}
