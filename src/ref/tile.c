#include "ref/tile.h"

#include "base/number.h"

enum {
    AHEAD = 8,        // rows that are prefetched
    LINES_AT_ONCE = 4 // that are added to a product directly
};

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

// Lines that lay a multiple of 4 KB apart would evict one another.
struct lines {
    _Alignas(64) double at[LINES_AT_ONCE][RUN_LENGTH + 8];
};

// Adds multiples of the lines to `sums`, and their squares to `squares`, if there are any.
VECTORIZED static void add_lines(const double *factors, const struct lines *lines, int64_t count,
                                 double *restrict sums, double *restrict squares) {
    for (int64_t i = 0; i < count; i++) {
        const double a = lines->at[0][i];
        const double b = lines->at[1][i];
        const double c = lines->at[2][i];
        const double d = lines->at[3][i];
        sums[i] += (factors[0] * a + factors[1] * b) + (factors[2] * c + factors[3] * d);
        if (squares)
            squares[i] += (a * a + b * b) + (c * c + d * d);
    }
}

VECTORIZED static double sum_squared_quanta(const int16_t *quanta, int64_t count) {
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (uint32_t)(quanta[i] * quanta[i]);
    return (double)sum;
}

static void load_left_row(const struct tiling *tiling, int64_t start, int64_t term, int64_t count,
                          struct line line) {
    const struct factor *left = &tiling->contraction->left;
    const int64_t taps = tiling->taps;
    if (taps == 1 || left->depth_stride == taps) {
        const int64_t stride = taps == 1 ? left->depth_stride : 1;
        factor_load_line(left, start + term * stride, stride, count, line);
        return;
    }
    for (int64_t done = 0, length = 0; done < count; done += length) {
        const int64_t tap = (term + done) % taps;
        length = number_min(taps - tap, count - done);
        factor_load_line(left, start + (term + done) / taps * left->depth_stride + tap, 1, length,
                         line_from(line, done));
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
                           struct line line) {
    const struct factor *right = &tiling->contraction->right;
    if (!tiling->is_plain) {
        const int64_t tap = term % tiling->taps;
        unfolding_load(tiling->contraction,
                       (struct stretch){false, tap, tile->column, tile->columns},
                       tile->right_start + term / tiling->taps * right->depth_stride,
                       &tile->unfoldings[tap % MOST_UNFOLDINGS], line);
        return;
    }
    line.recent = &tile->recent;
    int64_t start = tile->column_start + term * right->depth_stride;
    for (int64_t done = 0, position = tile->position; done < tile->columns; position = 0) {
        const int64_t first = start + position * right->slide_stride;
        const int64_t length = number_min(tiling->positions - position, tile->columns - done);
        if (right->slide_stride == 1 && term + AHEAD < tiling->terms)
            prefetch(right, first + AHEAD * right->depth_stride, length);
        factor_load_line(right, first, right->slide_stride, length, line_from(line, done));
        done += length;
        start += right->free_stride;
    }
}

// Some terms of one of the tile's columns.
static void load_right_column(const struct tiling *tiling, struct tile *tile, int64_t column,
                              int64_t term, int64_t terms, struct line line) {
    const struct factor *right = &tiling->contraction->right;
    if (!tiling->is_plain) {
        const int64_t position = (tile->column + column) % tiling->positions;
        unfolding_load(tiling->contraction, (struct stretch){true, position, term, terms},
                       tile->right_start +
                           (tile->column + column) / tiling->positions * right->free_stride,
                       &tile->unfoldings[position % MOST_UNFOLDINGS], line);
        return;
    }
    const int64_t start = tile->right_start + (tile->column + column) * right->slide_stride + term;
    if (column + AHEAD < tile->columns)
        prefetch(right, start + AHEAD * right->slide_stride, terms);
    factor_load_line(right, start, 1, terms, line);
}

// Where a line of a panel is loaded. One in f32 is made in `spare`, and then stored.
static struct line line_of(const struct tiling *tiling, void *panel, int64_t start, double *spare) {
    if (tiling->panels == PANELS_QUANTA)
        return (struct line){.quanta = (int16_t *)panel + start};
    return (struct line){tiling->panels == PANELS_F32 ? spare : (double *)panel + start};
}

static void store_line(const struct tiling *tiling, struct line line, int64_t count, void *panel,
                       int64_t start) {
    if (tiling->panels == PANELS_F32)
        narrow(line.values, count, (float *)panel + start);
}

static void load_left_panel(const struct tiling *tiling, struct tile *tile, int64_t term,
                            int64_t terms) {
    const struct factor *left = &tiling->contraction->left;
    _Alignas(64) double spare[RUN_LENGTH];
    for (int64_t row = 0; row < tile->rows; row++) {
        const int64_t start = tile->left_start + (tile->row + row) * left->free_stride;
        const struct line line = line_of(tiling, tile->left, row * terms, spare);
        if (left->depth_stride == tiling->taps && row + AHEAD < tile->rows)
            prefetch(left, start + AHEAD * left->free_stride + term, terms);
        load_left_row(tiling, start, term, terms, line);
        if (tiling->panels == PANELS_QUANTA) {
            tile->left_norms[row] += sum_squared_quanta(line.quanta, terms);
        } else {
            tile->left_norms[row] += sum_products(line.values, line.values, terms);
            store_line(tiling, line, terms, tile->left, row * terms);
        }
    }
}

// A line of the right panel is a column if that is transposed, and otherwise a row.
static void load_right_line(const struct tiling *tiling, struct tile *tile, int64_t index,
                            int64_t term, int64_t terms, struct line line) {
    if (tiling->is_transposed)
        load_right_column(tiling, tile, index, term, terms, line);
    else
        load_right_row(tiling, tile, term + index, line);
    if (line.quanta)
        return;
    if (tiling->is_transposed)
        tile->right_norms[index] += sum_products(line.values, line.values, terms);
    else
        add_squares(line.values, tile->columns, tile->right_norms);
}

void tile_load_panels(const struct tiling *tiling, struct tile *tile, int64_t term, int64_t terms) {
    const int64_t lines = tiling->is_transposed ? tile->columns : terms;
    const int64_t length = tiling->is_transposed ? terms : tile->columns;
    _Alignas(64) double spare[RUN_LENGTH];
    load_left_panel(tiling, tile, term, terms);
    for (int64_t i = 0; i < lines; i++) {
        const struct line line = line_of(tiling, tile->right, i * length, spare);
        load_right_line(tiling, tile, i, term, terms, line);
        store_line(tiling, line, length, tile->right, i * length);
    }
}

void tile_add_directly(const struct tiling *tiling, struct tile *tile, int64_t term,
                       int64_t terms) {
    const double *left = tile->left;
    struct lines lines;
    int64_t done = 0;
    load_left_panel(tiling, tile, term, terms);
    for (; !tiling->is_transposed && done + LINES_AT_ONCE <= terms; done += LINES_AT_ONCE) {
        for (int64_t i = 0; i < LINES_AT_ONCE; i++)
            load_right_row(tiling, tile, term + done + i, (struct line){lines.at[i]});
        for (int64_t row = 0; row < tile->rows; row++)
            add_lines(left + row * terms + done, &lines, tile->columns,
                      tile->product + row * tile->columns, row ? NULL : tile->right_norms);
    }
    for (; done < (tiling->is_transposed ? tile->columns : terms); done++) {
        load_right_line(tiling, tile, done, term, terms, (struct line){lines.at[0]});
        for (int64_t row = 0; row < tile->rows; row++) {
            double *sums = tile->product + row * tile->columns;
            if (tiling->is_transposed)
                sums[done] += sum_products(left + row * terms, lines.at[0], terms);
            else
                add_multiple(left[row * terms + done], lines.at[0], tile->columns, sums);
        }
    }
}
