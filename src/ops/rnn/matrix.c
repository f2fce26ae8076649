#include "ops/rnn/matrix.h"

#include <limits.h>
#include <string.h>

#include "base/number.h"

struct matrix matrix_new_unset(int64_t rows, int64_t columns) {
    return (struct matrix){matrix_memory((size_t)(rows * columns) + 1, sizeof(struct noisy)), rows,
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
};

static struct sums sums_at(const struct product *product, int64_t row, int64_t column,
                           double *magnitude) {
    const struct factor *left = &product->left;
    const struct factor *right = &product->right;
    struct sums sums = {0};
    double magnitudes = 0;
    int64_t i = factor_index(left, row, 0);
    int64_t j = factor_index(right, column, 0);
    for (int64_t k = 0; k < left->depth; k++, i += left->width, j += PANEL) {
        const double term = left->values[i] * right->values[j];
        sums.value += term;
        magnitudes += fabs(term);
        if (left->spreads.at)
            sums.from_left += (double)(left->spreads.at[i] * right->sizes.at[j]);
        if (right->spreads.at)
            sums.from_right += (double)(left->sizes.at[i] * right->spreads.at[j]);
    }
    *magnitude = magnitudes;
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
    const struct sums sums = sums_at(product, row, column, &(double){0});
    add_sums(product, row, column, 1, &sums.value, &(float){(float)sums.from_left},
             &(float){(float)sums.from_right}, &x);
    return x;
}

// Up to PANEL rows and columns of those sums.
struct tile {
    _Alignas(64) double values[PANEL][PANEL];
    float from_left[PANEL][PANEL], from_right[PANEL][PANEL];
    int64_t row, column, rows, columns;
};

static void multiply(const struct product *product, struct tile *tile) {
    const struct blas *blas = product->summing.blas;
    const struct factor *left = &product->left;
    const struct factor *right = &product->right;
    const enum CBLAS_TRANSPOSE turn = left->width == 1 ? CblasNoTrans : CblasTrans;
    const int pitch = left->width == 1 ? (int)left->depth : PANEL;
    const int m = (int)tile->rows;
    const int n = (int)tile->columns;
    const int64_t pieces = number_divide_up(left->depth, MOST_TERMS / (m * n));
    const int64_t piece = number_divide_up(left->depth, pieces);
    for (int64_t first = 0; first < left->depth; first += piece) {
        const int k = (int)number_min(piece, left->depth - first);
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
    }
}

// The scalar code recomputes one element, which is another in each tile.
static bool audit_agrees(const struct product *product, const struct tile *tile) {
    const int64_t turn = (tile->row + tile->column) / PANEL;
    const int64_t i = tile->rows - 1 - turn % tile->rows;
    const int64_t j = tile->columns - 1 - 5 * turn % tile->columns;
    const double share = own_error(product);
    double magnitude = 0;
    const struct sums sums = sums_at(product, tile->row + i, tile->column + j, &magnitude);
    return fabs(tile->values[i][j] - sums.value) <= 0x1p-36 * magnitude &&
           (!product->left.spreads.at ||
            fabs((double)tile->from_left[i][j] - sums.from_left) <= share * sums.from_left) &&
           (!product->right.spreads.at ||
            fabs((double)tile->from_right[i][j] - sums.from_right) <= share * sums.from_right);
}

static void add_tile(const struct product *product, struct tile *tile, struct matrix sum) {
    bool is_done = product->summing.blas && product->left.depth <= INT_MAX;
    if (is_done) {
        multiply(product, tile);
        is_done = audit_agrees(product, tile);
    }
    for (int64_t i = 0; i < tile->rows; i++) {
        struct noisy *x = matrix_row(sum, i);
        if (is_done)
            add_sums(product, tile->row + i, tile->column, tile->columns, tile->values[i],
                     tile->from_left[i], tile->from_right[i], x);
        for (int64_t j = 0; !is_done && j < tile->columns; j++)
            x[j] = product_element(product, tile->row + i, tile->column + j, x[j]);
    }
}

void product_add_part(const struct product *product, int64_t row, int64_t column,
                      struct matrix sum) {
    struct tile tile;
    for (int64_t i = 0; product->left.depth && i < sum.rows; i += PANEL) {
        for (int64_t j = 0; j < sum.columns; j += PANEL) {
            tile.row = row + i;
            tile.column = column + j;
            tile.rows = number_min(PANEL, sum.rows - i);
            tile.columns = number_min(PANEL, sum.columns - j);
            add_tile(product, &tile,
                     matrix_columns(matrix_rows(sum, i, tile.rows), j, tile.columns));
        }
    }
}

// With many rows, a part has a few panels, which stay in the cache while the rows pass.
void product_add(const struct product *product, struct matrix sum) {
    const int64_t height = 8 * (int64_t)PANEL;
    const int64_t width = sum.rows > height ? 2 * PANEL : PANEL;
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
