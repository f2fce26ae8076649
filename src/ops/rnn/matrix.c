#include "ops/rnn/matrix.h"

#include <limits.h>
#include <string.h>

#include "base/number.h"

struct matrix matrix_new_unset(int64_t rows, int64_t columns) {
    return (struct matrix){bulk_require((size_t)(rows * columns) + 1, sizeof(struct noisy)), rows,
                           columns, columns};
}

void matrix_clear(struct matrix matrix) {
#pragma omp parallel for schedule(static) if (matrix.rows * matrix.columns >=                      \
                                              4 * (int64_t)PARALLEL_THRESHOLD)
    for (int64_t row = 0; row < matrix.rows; row++)
        memset(matrix_row(matrix, row), 0, (size_t)matrix.columns * sizeof *matrix.at);
}

struct matrix matrix_new(int64_t rows, int64_t columns) {
    const struct matrix matrix = matrix_new_unset(rows, columns);
    matrix_clear(matrix);
    return matrix;
}

// Over the terms of one element: the products of the values, of the left spreads and the right
// sizes, and of the left sizes and the right spreads. The last two still lack their scales.
struct sums {
    double value, from_left, from_right;
    double magnitude; // of the products of the values
};

// Adds the terms from `first` up to `end`.
static struct sums add_terms(const struct product *product, int64_t row, int64_t column,
                             int64_t first, int64_t end, struct sums sums) {
    const struct factor *left = &product->left;
    const struct factor *right = &product->right;
    int64_t i = factor_index(left, row, first);
    int64_t j = factor_index(right, column, first);
    for (int64_t k = first; k < end; k++, i += left->width, j += PANEL) {
        const double term = left->values[i] * right->values[j];
        sums.value += term;
        sums.magnitude += fabs(term);
        if (left->spreads.at)
            sums.from_left += (double)(left->spreads.at[i] * right->sizes.at[j]);
        if (right->spreads.at)
            sums.from_right += (double)(left->sizes.at[i] * right->spreads.at[j]);
    }
    return sums;
}

// The relative error of a sum of planes in f32, whose terms have one sign.
static double own_error(const struct product *product) {
    return ((double)product->left.depth + 4) * ROUNDOFF;
}

// Adds `count` neighbouring elements of a row of the product to `x`.
VECTORIZED static void add_sums(const struct product *product, int64_t row, int64_t column,
                                int64_t count, const double *values, const float *from_left,
                                const float *from_right, struct noisy *restrict x) {
    const struct factor *left = &product->left;
    const struct factor *right = &product->right;
    const double rounding = summing_variance(&product->summing, left->depth);
    const double margin = 1 + own_error(product);
    const double weight = product->weight;
    double spreads[PANEL] = {0};
    for (int64_t i = 0; left->spreads.at && i < count; i++)
        spreads[i] = (double)from_left[i] * left->spreads.scales[row] *
                     right->sizes.scales[column + i] * margin;
    for (int64_t i = 0; right->spreads.at && i < count; i++)
        spreads[i] += (double)from_right[i] * left->sizes.scales[row] *
                      right->spreads.scales[column + i] * margin;
    for (int64_t i = 0; product->summing.is_structured && i < count; i++)
        spreads[i] *= spreads[i];
    for (int64_t i = 0; i < count; i++) {
        x[i].variance +=
            weight * spreads[i] + rounding * (x[i].value * x[i].value + values[i] * values[i]);
        x[i].value += values[i];
    }
}

struct noisy product_element(const struct product *product, int64_t row, int64_t column,
                             struct noisy x) {
    const struct sums sums =
        add_terms(product, row, column, 0, product->left.depth, (struct sums){0});
    add_sums(product, row, column, 1, &sums.value, &(float){(float)sums.from_left},
             &(float){(float)sums.from_right}, &x);
    return x;
}

// Up to PANEL rows and columns of those sums.
struct tile {
    _Alignas(64) double values[PANEL][PANEL];
    float from_left[PANEL][PANEL], from_right[PANEL][PANEL];
    int64_t row, column, rows, columns;
    // The scalar code recomputes one element, which is another in each tile.
    int64_t audited_row, audited_column;
    struct sums audited;
};

static void start_tile(struct tile *tile, int64_t row, int64_t column, int64_t rows,
                       int64_t columns) {
    const int64_t turn = (row + column) / PANEL;
    tile->row = row;
    tile->column = column;
    tile->rows = number_min(PANEL, rows);
    tile->columns = number_min(PANEL, columns);
    tile->audited_row = tile->rows - 1 - turn % tile->rows;
    tile->audited_column = tile->columns - 1 - 5 * turn % tile->columns;
    tile->audited = (struct sums){0};
}

// Adds `k` terms, from `first`.
static void multiply(const struct product *product, int64_t first, int k, struct tile *tile) {
    const struct blas *blas = product->summing.blas;
    const struct factor *left = &product->left;
    const struct factor *right = &product->right;
    const enum CBLAS_TRANSPOSE turn = left->width == 1 ? CblasNoTrans : CblasTrans;
    const int pitch = left->width == 1 ? (int)left->depth : PANEL;
    const int m = (int)tile->rows;
    const int n = (int)tile->columns;
    const int64_t a = factor_index(left, tile->row, first);
    const int64_t b = factor_index(right, tile->column, first);
    const float kept = first ? 1 : 0;
    blas->dgemm(CblasRowMajor, turn, CblasNoTrans, m, n, k, 1, left->values + a, pitch,
                right->values + b, PANEL, (double)kept, *tile->values, PANEL);
    if (left->spreads.at)
        blas->sgemm(CblasRowMajor, turn, CblasNoTrans, m, n, k, 1, left->spreads.at + a, pitch,
                    right->sizes.at + b, PANEL, kept, *tile->from_left, PANEL);
    if (right->spreads.at)
        blas->sgemm(CblasRowMajor, turn, CblasNoTrans, m, n, k, 1, left->sizes.at + a, pitch,
                    right->spreads.at + b, PANEL, kept, *tile->from_right, PANEL);
    tile->audited = add_terms(product, tile->row + tile->audited_row,
                              tile->column + tile->audited_column, first, first + k, tile->audited);
}

static bool audit_agrees(const struct product *product, const struct tile *tile) {
    const int64_t i = tile->audited_row;
    const int64_t j = tile->audited_column;
    const double share = own_error(product);
    const struct sums sums = tile->audited;
    return fabs(tile->values[i][j] - sums.value) <= 0x1p-36 * sums.magnitude &&
           (!product->left.spreads.at ||
            fabs((double)tile->from_left[i][j] - sums.from_left) <= share * sums.from_left) &&
           (!product->right.spreads.at ||
            fabs((double)tile->from_right[i][j] - sums.from_right) <= share * sums.from_right);
}

// `sum` starts at the tile.
static void add_tile(const struct product *product, const struct tile *tile, bool is_done,
                     struct matrix sum) {
    for (int64_t i = 0; i < tile->rows; i++) {
        struct noisy *x = matrix_row(sum, i);
        if (is_done)
            add_sums(product, tile->row + i, tile->column, tile->columns, tile->values[i],
                     tile->from_left[i], tile->from_right[i], x);
        for (int64_t j = 0; !is_done && j < tile->columns; j++)
            x[j] = product_element(product, tile->row + i, tile->column + j, x[j]);
    }
}

// All tiles take a few terms at a time, so that those stay in the cache.
void product_add_part(const struct product *product, int64_t row, int64_t column,
                      struct matrix sum) {
    enum { PIECE = 128 };
    const int64_t depth = product->left.depth;
    const bool has_blas = product->summing.blas && depth <= INT_MAX;
    struct tile tiles[PART_ROWS / PANEL * (PART_COLUMNS / PANEL)];
    int count = 0;
    for (int64_t j = 0; depth && j < sum.columns; j += PANEL) {
        for (int64_t i = 0; i < sum.rows; i += PANEL)
            start_tile(&tiles[count++], row + i, column + j, sum.rows - i, sum.columns - j);
    }
    for (int64_t first = 0; has_blas && first < depth; first += PIECE) {
        for (int i = 0; i < count; i++)
            multiply(product, first, (int)number_min(PIECE, depth - first), &tiles[i]);
    }
    for (const struct tile *tile = tiles; tile < tiles + count; tile++)
        add_tile(product, tile, has_blas && audit_agrees(product, tile),
                 matrix_columns(matrix_rows(sum, tile->row - row, tile->rows),
                                tile->column - column, tile->columns));
}

void product_add(const struct product *product, struct matrix sum) {
    const int64_t height = PART_ROWS;
    const int64_t width = PANEL;
    const double terms = (double)sum.rows * (double)sum.columns * (double)product->left.depth;
#pragma omp parallel for collapse(2) schedule(static) if (terms > PARALLEL_TERMS)
    for (int64_t column = 0; column < sum.columns; column += width) {
        for (int64_t row = 0; row < sum.rows; row += height) {
            const struct matrix rows = matrix_rows(sum, row, number_min(height, sum.rows - row));
            product_add_part(product, row, column,
                             matrix_columns(rows, column, number_min(width, sum.columns - column)));
        }
    }
}

void matrix_add_product(const struct summing *summing, struct matrix left, struct factor right,
                        struct matrix sum) {
    struct product product = {*summing, factor_of_rows(summing, left), right, 1};
    product_add(&product, sum);
    factor_free(&product.left);
}
