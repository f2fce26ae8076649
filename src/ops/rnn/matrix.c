#include "ops/rnn/matrix.h"

#include <limits.h>
#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"

// Below this many terms, one thread is faster.
#define PARALLEL_TERMS 0x1p20

struct matrix matrix_new(int64_t rows, int64_t columns) {
    return (struct matrix){memory_new((size_t)(rows * columns) + 1, sizeof(struct noisy)), rows,
                           columns, columns};
}

static double *plane_new(int64_t rows, int64_t columns) {
    return memory_resize(NULL, (size_t)(rows * columns) + 1, sizeof(double));
}

struct factor factor_of_exact(const struct summing *summing, int64_t rows, int64_t columns,
                              double *values) {
    double *sizes = plane_new(rows, columns);
    for (int64_t i = 0; i < rows * columns; i++)
        sizes[i] = summing->is_structured ? fabs(values[i]) : values[i] * values[i];
    return (struct factor){rows, columns, values, sizes};
}

struct factor factor_of(const struct summing *summing, struct matrix matrix) {
    double *values = plane_new(matrix.rows, matrix.columns);
    double *spreads = plane_new(matrix.rows, matrix.columns);
    for (int64_t row = 0, i = 0; row < matrix.rows; row++) {
        for (int64_t column = 0; column < matrix.columns; column++, i++) {
            const struct noisy x = matrix_row(matrix, row)[column];
            values[i] = x.value;
            spreads[i] = summing->is_structured ? sqrt(x.variance) : x.variance;
        }
    }
    struct factor factor = factor_of_exact(summing, matrix.rows, matrix.columns, values);
    factor.spreads = spreads;
    return factor;
}

void factor_free(struct factor *factor) {
    free(factor->values);
    free(factor->sizes);
    free(factor->spreads);
    *factor = (struct factor){0};
}

// One plane of each factor, and the sizes of their product.
struct planes {
    const struct factor *left, *right;
    const double *a, *b;
    int64_t rows, columns, depth;
};

static double element_of(const struct planes *planes, int64_t row, int64_t column,
                         double *magnitude) {
    const bool a_turns = planes->left->is_transposed;
    const bool b_turns = planes->right->is_transposed;
    const double *a = planes->a + row * (a_turns ? 1 : planes->depth);
    const double *b = planes->b + column * (b_turns ? planes->depth : 1);
    double sum = 0;
    for (int64_t k = 0; k < planes->depth; k++) {
        const double term =
            a[k * (a_turns ? planes->rows : 1)] * b[k * (b_turns ? 1 : planes->columns)];
        sum += term;
        *magnitude += fabs(term);
    }
    return sum;
}

// Each thread takes a band of columns. The last element of each band is audited.
static bool multiply_with_blas(const struct blas *blas, const struct planes *planes,
                               double *result) {
    const bool b_turns = planes->right->is_transposed;
    const bool is_large =
        (double)planes->rows * (double)planes->columns * (double)planes->depth > PARALLEL_TERMS;
    const int64_t band = number_round_up(
        number_divide_up(planes->columns, is_large ? omp_get_max_threads() : 1), 16);
    int disagreements = 0;
#pragma omp parallel for schedule(static) reduction(+ : disagreements) if (is_large)
    for (int64_t first = 0; first < planes->columns; first += band) {
        const int64_t count = number_min(band, planes->columns - first);
        blas->dgemm(CblasRowMajor, planes->left->is_transposed ? CblasTrans : CblasNoTrans,
                    b_turns ? CblasTrans : CblasNoTrans, (int)planes->rows, (int)count,
                    (int)planes->depth, 1, planes->a, (int)planes->left->columns,
                    planes->b + first * (b_turns ? planes->depth : 1), (int)planes->right->columns,
                    0, result + first, (int)planes->columns);
        double magnitude = 0;
        const double audited = element_of(planes, planes->rows - 1, first + count - 1, &magnitude);
        const double got = result[(planes->rows - 1) * planes->columns + first + count - 1];
        disagreements += fabs(got - audited) > 0x1p-36 * magnitude;
    }
    return disagreements == 0;
}

static double *multiply(const struct summing *summing, struct planes planes, const double *a,
                        const double *b) {
    double *result = plane_new(planes.rows, planes.columns);
    const int64_t longest = number_max(number_max(planes.rows, planes.columns), planes.depth);
    planes.a = a;
    planes.b = b;
    if (summing->blas && longest <= INT_MAX && multiply_with_blas(summing->blas, &planes, result))
        return result;
#pragma omp parallel for schedule(static) if (planes.rows * planes.columns > PARALLEL_THRESHOLD)
    for (int64_t i = 0; i < planes.rows * planes.columns; i++)
        result[i] = element_of(&planes, i / planes.columns, i % planes.columns, &(double){0});
    return result;
}

// Each of a sum's K additions rounds a partial sum, whose square is on average below the sum of the
// terms' squares plus that of the result. Structured data gets the worst case, K times the sum of
// the magnitudes. `left` is spoiled.
static void add_product(const struct summing *summing, struct factor left, struct factor right,
                        double weight, struct matrix sum) {
    const struct planes planes = {&left, &right, .rows = sum.rows, .columns = sum.columns,
                                  .depth = left.is_transposed ? left.rows : left.columns};
    if (!sum.rows || !planes.depth)
        return;
    const double terms = (double)planes.depth + 2;
    const double truncation =
        summing->truncated_block ? terms / summing->truncated_block * ROUNDOFF / 4 : 0;
    const double rounding = terms * summing->roundoff * summing->roundoff + truncation * truncation;
    const bool is_structured = summing->is_structured;
    const double relative = is_structured
                                ? terms * summing->roundoff / 4 + sqrt(summing->input_variance)
                                : rounding + summing->input_variance;
    const double offset = is_structured ? summing->offset : summing->offset * summing->offset;
    const double second_order = is_structured ? DEVIATIONS : DEVIATIONS * DEVIATIONS;
    for (int64_t i = 0; i < left.rows * left.columns; i++) {
        const double size = left.sizes[i];
        left.sizes[i] += second_order * left.spreads[i];
        left.spreads[i] += relative * (size + offset);
    }
    double *values = multiply(summing, planes, left.values, right.values);
    double *spreads = multiply(summing, planes, left.spreads, right.sizes);
    double *more = right.spreads ? multiply(summing, planes, left.sizes, right.spreads) : NULL;
    for (int64_t row = 0, i = 0; row < sum.rows; row++) {
        for (int64_t column = 0; column < sum.columns; column++, i++) {
            struct noisy *x = &matrix_row(sum, row)[column];
            const double spread = spreads[i] + (more ? more[i] : 0);
            x->variance += weight * (is_structured ? spread * spread : spread) +
                           rounding * (x->value * x->value + values[i] * values[i]);
            x->value += values[i];
        }
    }
    free(values);
    free(spreads);
    free(more);
}

void matrix_add_product(const struct summing *summing, struct matrix left, struct factor right,
                        struct matrix sum) {
    struct factor factor = factor_of(summing, left);
    add_product(summing, factor, right, 1, sum);
    factor_free(&factor);
}

// A state hands its error on to the next few steps, so these terms are not quite independent.
// Behind a gate of one half, that at most triples the variance of their sum.
void matrix_add_outer_products(const struct summing *summing, struct matrix left,
                               struct matrix right, struct matrix sum) {
    struct factor factors[] = {factor_of(summing, left), factor_of(summing, right)};
    add_product(summing, factor_transposed(factors[0]), factors[1], 3, sum);
    factor_free(&factors[0]);
    factor_free(&factors[1]);
}
