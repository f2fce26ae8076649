#include "ops/rnn/pooled.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/independent.h"
#include "base/memory.h"
#include "base/number.h"
#include "tensor/transpose.h"

enum {
    WIDTH = 64,           // lines of a panel
    TILE_ROWS = 128,      // at most
    BAND_ROWS = 512,      // of the left matrix, that are narrowed at once
    MOST_TERMS = 1000000, // OpenBLAS copies its factors in a call with more
    DOMINANT = 16,        // a term dominates with more than one part in so many of a variance
    QUAD = VECTOR_BYTES / sizeof(float),
};

// A value below this share of its row's largest is dropped, so that no product is subnormal.
#define LEAST_SHARE 0x1p-60
#define LEAST_SCALE 0x1p-900 // its reciprocal is finite

static int64_t count_blocks(const struct pooled *pooled) {
    return number_divide_up(number_max(pooled->count, pooled->depth), BLOCK_ROWS);
}

static float *panel_at(const struct pooled *pooled, int64_t line, int64_t place) {
    return pooled->values + (line / WIDTH * pooled->depth + place) * WIDTH + line % WIDTH;
}

struct pooled pooled_new(int64_t count, int64_t depth, const double *scales) {
    struct pooled pooled = {
        count, depth, bulk_require((size_t)(number_round_up(count, WIDTH) * depth), sizeof(float)),
        memory_resize(NULL, (size_t)count, sizeof(double))};
    pooled.blocks = memory_new((size_t)count_blocks(&pooled), sizeof *pooled.blocks);
    for (int64_t line = 0; line < count; line++)
        pooled.scales[line] = scales ? scales[line] : 1;
    return pooled;
}

VECTORIZED static struct square_moments measure_block(struct weight_block block) {
    float sums[WIDTH] = {0};
    float most[WIDTH] = {0};
    for (int64_t row = 0; row < block.rows; row++) {
        for (int64_t first = 0; first < block.columns; first += WIDTH) {
            const float *values = block.values + row * block.pitch + first;
            const int64_t width = number_min(WIDTH, block.columns - first);
            for (int64_t i = 0; i < width; i++) {
                const float square = values[i] * values[i];
                sums[i] += square;
                most[i] = square > most[i] ? square : most[i];
            }
        }
    }
    struct square_moments moments = {0};
    for (int i = 0; i < WIDTH; i++) {
        moments.sum += (double)sums[i];
        moments.most = greater((double)most[i], moments.most);
    }
    return moments;
}

VECTORIZED static void place_columns(const struct pooled *pooled, struct weight_block block) {
    for (int64_t first = 0; first < block.columns; first += WIDTH) {
        const int64_t width = number_min(WIDTH, block.columns - first);
        float *to = panel_at(pooled, first, block.top);
        for (int64_t row = 0; row < block.rows; row++) {
            const float *from = block.values + row * block.pitch + first;
            if (width == WIDTH)
                memcpy(to + row * WIDTH, from, WIDTH * sizeof *to);
            else
                memcpy(to + row * WIDTH, from, (size_t)width * sizeof *to);
        }
    }
}

VECTORIZED static void place_rows(const struct pooled *pooled, struct weight_block block) {
    float *to = panel_at(pooled, block.top, 0);
    const int64_t whole = block.rows == BLOCK_ROWS ? block.columns / QUAD * QUAD : 0;
    for (int64_t column = 0; column < whole; column += QUAD) {
        for (int64_t row = 0; row < BLOCK_ROWS; row += QUAD) {
            vector_of_bytes quad[VECTOR_BYTES];
            for (int i = 0; i < QUAD; i++)
                memcpy(&quad[i], block.values + (row + i) * block.pitch + column, VECTOR_BYTES);
            transpose_rows(sizeof(float), QUAD, quad);
            for (int i = 0; i < QUAD; i++)
                memcpy(to + (column + i) * WIDTH + row, &quad[i], VECTOR_BYTES);
        }
    }
    for (int64_t column = whole; column < block.columns; column++) {
        for (int64_t row = 0; row < block.rows; row++)
            to[column * WIDTH + row] = block.values[row * block.pitch + column];
    }
}

void pooled_place(const struct pooled *pooled, struct weight_block block) {
    pooled->blocks[block.top / BLOCK_ROWS] = measure_block(block);
    if (block.is_transposed)
        place_rows(pooled, block);
    else
        place_columns(pooled, block);
}

void pooled_finish(struct pooled *pooled) {
    const double total = (double)pooled->count * (double)pooled->depth;
    for (int64_t i = 0; i < count_blocks(pooled); i++) {
        pooled->mean += pooled->blocks[i].sum / total;
        pooled->most = greater(pooled->blocks[i].most, pooled->most);
    }
}

void pooled_free(struct pooled *pooled) {
    bulk_free(pooled->values);
    free(pooled->scales);
    free(pooled->blocks);
    *pooled = (struct pooled){0};
}

// What our own sum in f32 adds to summing_variance. One rounding has at most a third of u², and the
// square of a partial sum is on average at most a third of what that function counts.
static double own_variance(int64_t depth) {
    return ((double)depth / 8 + 1) * ROUNDOFF * ROUNDOFF;
}

// The variance that a row's terms bring to its sums. One term may have most of it, as a state whose
// rounding is in doubt or a relu near 0 does, and such a term counts with its own weight.
struct row_variance {
    double pooled; // of all other terms, and the same for every sum
    int count;
    int64_t places[DOMINANT];
    double spreads[DOMINANT];
};

// Rows of the left matrix in f32, each divided by a power of two, and their products.
struct band {
    const struct summing *summing;
    const struct pooled *pooled;
    double rounding; // the variance that a sum adds, over the square of a partial sum
    int64_t pitch;
    float *values;
    double scales[BAND_ROWS];
    struct row_variance *variances; // one for each row
};

// The variance of a term whose weight is 1.
static inline double spread_of(const struct band *band, struct noisy x) {
    const struct summing *summing = band->summing;
    return x.variance + (band->rounding + summing->input_variance) *
                            (x.value * x.value + summing->offset * summing->offset);
}

// The widest of the terms may have the largest weight.
static double pool(const struct pooled *pooled, double sum, double widest) {
    return greater(pooled->most * widest, pooled->mean * sum);
}

static void set_dominant_apart(const struct band *band, const struct noisy *x, double least,
                               struct row_variance *variance) {
    double sum = 0;
    double widest = 0;
    for (int64_t i = 0; i < band->pooled->depth; i++) {
        const double spread = spread_of(band, x[i]);
        if (spread > least && variance->count < DOMINANT) {
            variance->places[variance->count] = i;
            variance->spreads[variance->count++] = spread;
        } else {
            sum += spread;
            widest = greater(spread, widest);
        }
    }
    variance->pooled = pool(band->pooled, sum, widest);
}

VECTORIZED static void narrow_row(struct band *band, int64_t row, const struct noisy *x) {
    const struct pooled *pooled = band->pooled;
    const int64_t depth = pooled->depth;
    double most = LEAST_SCALE;
    double sum = 0;
    double widest = 0;
#pragma omp simd reduction(max : most, widest) reduction(+ : sum)
    for (int64_t i = 0; i < depth; i++) {
        const double spread = spread_of(band, x[i]);
        most = greater(fabs(x[i].value), most);
        sum += spread;
        widest = greater(spread, widest);
    }
    const double reciprocal = 1 / octave_of(most);
    float *to = band->values + row * band->pitch;
    for (int64_t i = 0; i < depth; i++) {
        const double share = x[i].value * reciprocal;
        to[i] = (float)(fabs(share) < LEAST_SHARE ? 0 : share);
    }
    band->scales[row] = octave_of(most);
    band->variances[row].pooled = pool(pooled, sum, widest);
    band->variances[row].count = 0;
    if (widest > sum / DOMINANT)
        set_dominant_apart(band, x, sum / DOMINANT, &band->variances[row]);
}

struct tile {
    _Alignas(64) float sums[TILE_ROWS][WIDTH];
    int64_t row, column, rows, columns;
};

// The specification of one of a tile's sums. `squares` gets that of its terms' squares.
static double sum_at(const struct band *band, int64_t row, int64_t column, double *squares) {
    const float *left = band->values + row * band->pitch;
    const float *right = panel_at(band->pooled, column, 0);
    double sum = 0;
    double sum_of_squares = 0;
    for (int64_t k = 0; k < band->pooled->depth; k++) {
        const double term = (double)left[k] * (double)right[k * WIDTH];
        sum += term;
        sum_of_squares += term * term;
    }
    *squares = sum_of_squares;
    return sum;
}

static void multiply(const struct band *band, struct tile *tile) {
    const int64_t depth = band->pooled->depth;
    const int64_t pieces = number_divide_up(depth, MOST_TERMS / (tile->rows * WIDTH));
    const int64_t piece = number_divide_up(depth, pieces);
    for (int64_t first = 0; first < depth; first += piece)
        band->summing->blas->sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)tile->rows,
                                   (int)tile->columns, (int)number_min(piece, depth - first), 1,
                                   band->values + tile->row * band->pitch + first, (int)band->pitch,
                                   panel_at(band->pooled, tile->column, first), WIDTH,
                                   first ? 1 : 0, *tile->sums, WIDTH);
}

// The scalar code recomputes one element, which is another in each tile.
static bool audit_agrees(const struct band *band, const struct tile *tile) {
    const int64_t turn = tile->row + tile->column / WIDTH;
    const int64_t i = tile->rows - 1 - turn % tile->rows;
    const int64_t j = tile->columns - 1 - 5 * turn % tile->columns;
    double squares = 0;
    const double sum = sum_at(band, tile->row + i, tile->column + j, &squares);
    return fabs((double)tile->sums[i][j] - sum) <=
           DEVIATIONS * sqrt(own_variance(band->pooled->depth) * (squares + sum * sum));
}

VECTORIZED static void add_sums(const struct band *band, const struct tile *tile,
                                struct matrix sum) {
    const double *scales = band->pooled->scales + tile->column;
    const double rounding = band->rounding;
    const int64_t columns = tile->columns;
    for (int64_t row = 0; row < tile->rows; row++) {
        const double scale = band->scales[tile->row + row];
        const struct row_variance *terms = &band->variances[tile->row + row];
        double variances[WIDTH];
        for (int i = 0; i < WIDTH; i++)
            variances[i] = terms->pooled;
        for (int term = 0; term < terms->count; term++) {
            const float *weights = panel_at(band->pooled, tile->column, terms->places[term]);
            for (int64_t i = 0; i < columns; i++)
                variances[i] += terms->spreads[term] * (double)(weights[i] * weights[i]);
        }
        struct noisy *x = matrix_row(sum, tile->row + row) + tile->column;
        INDEPENDENT
        for (int64_t i = 0; i < columns; i++) {
            const double value = (double)tile->sums[row][i] * scale * scales[i];
            x[i].variance += variances[i] * scales[i] * scales[i] +
                             rounding * (x[i].value * x[i].value + value * value);
            x[i].value += value;
        }
    }
}

static void add_tile(const struct band *band, struct tile *tile, struct matrix sum) {
    bool is_done = band->summing->blas && band->pitch <= INT_MAX;
    if (is_done) {
        multiply(band, tile);
        is_done = audit_agrees(band, tile);
    }
    for (int64_t i = 0; !is_done && i < tile->rows; i++) {
        for (int64_t j = 0; j < tile->columns; j++)
            tile->sums[i][j] = (float)sum_at(band, tile->row + i, tile->column + j, &(double){0});
    }
    add_sums(band, tile, sum);
}

// Every thread of a team calls this.
static void add_band(struct band *band, struct matrix left, struct matrix sum) {
    const int64_t height = number_divide_up(left.rows, number_divide_up(left.rows, TILE_ROWS));
    struct tile tile;
#pragma omp for schedule(static)
    for (int64_t row = 0; row < left.rows; row++)
        narrow_row(band, row, matrix_row(left, row));
#pragma omp for collapse(2) schedule(static) nowait
    for (int64_t column = 0; column < sum.columns; column += WIDTH) {
        for (int64_t row = 0; row < left.rows; row += height) {
            tile.row = row;
            tile.column = column;
            tile.rows = number_min(height, left.rows - row);
            tile.columns = number_min(WIDTH, sum.columns - column);
            add_tile(band, &tile, sum);
        }
    }
}

void pooled_add_product(const struct summing *summing, struct matrix left,
                        const struct pooled *pooled, struct matrix sum) {
    enum { LINE = 16 }; // an odd number of cache lines spreads a column over the cache
    const int64_t depth = pooled->depth;
    struct band band = {summing, pooled, summing_variance(summing, depth) + own_variance(depth),
                        (number_divide_up(depth, LINE) | 1) * LINE};
    band.values =
        bulk_require((size_t)(number_min(left.rows, BAND_ROWS) * band.pitch), sizeof(float));
    band.variances =
        memory_resize(NULL, (size_t)number_min(left.rows, BAND_ROWS), sizeof *band.variances);
    for (int64_t first = 0; first < left.rows; first += BAND_ROWS) {
        const int64_t rows = number_min(BAND_ROWS, left.rows - first);
#pragma omp parallel if ((double)rows * (double)sum.columns * (double)depth > PARALLEL_TERMS)
        add_band(&band, matrix_rows(left, first, rows), matrix_rows(sum, first, rows));
    }
    free(band.variances);
    bulk_free(band.values);
}
