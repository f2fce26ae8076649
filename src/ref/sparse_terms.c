#include "ref/sparse_terms.h"

#include <stdlib.h>

#include "base/bulk.h"
#include "base/memory.h"
#include "base/number.h"

// With more elements than one in so many, GEMM is quicker.
enum { LEAST_THINNING = 8 };

// A line is a row of the left factor, or a column of the right one.
struct sparse_terms {
    bool are_left;
    int64_t *starts; // of each line among the entries, and then their count
    struct sparse_entry {
        int64_t depth;
        double value;
    } * entries;
    double *left_norms, *right_norms; // of each line
};

void sparse_terms_free(struct sparse_terms *terms) {
    if (!terms)
        return;
    bulk_free(terms->entries);
    free(terms->starts);
    free(terms->left_norms);
    free(terms->right_norms);
    free(terms);
}

// Without entries it counts those of each line, two places after its start. With them it moves each
// start, which is then one place after its own, to that of the next line.
static void visit_entries(const struct tensor *matrix, int64_t width, struct sparse_terms *terms) {
    const int64_t count = shape_count(&matrix->shape);
    for (int64_t i = tensor_skip_zeros(matrix, 0); i < count;
         i = tensor_skip_zeros(matrix, i + 1)) {
        const int64_t line = terms->are_left ? i / width : i % width;
        const int64_t depth = terms->are_left ? i % width : i / width;
        if (terms->entries)
            terms->entries[terms->starts[line + 1]++] =
                (struct sparse_entry){depth, tensor_get(matrix, i)};
        else
            terms->starts[line + 2]++;
    }
}

VECTORIZED static void add_squares(const double *values, double zero_point, int64_t count,
                                   double *restrict sums) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += (values[i] - zero_point) * (values[i] - zero_point);
}

// Adds the squares of the other factor to its lines.
static void add_dense_squares(const struct factor *factor, bool is_left, int64_t width,
                              double *sums) {
    const struct tensor *matrix = &factor->values;
    for (int64_t row = 0; row < shape_count(&matrix->shape) / width; row++) {
        for (int64_t start = 0; start < width; start += RUN_LENGTH) {
            const int64_t count = number_min(RUN_LENGTH, width - start);
            double values[RUN_LENGTH];
            dtype_load(matrix->dtype, matrix->data, row * width + start, 1, count, values);
            if (!is_left)
                add_squares(values, factor->zero_point, count, sums + start);
            for (int64_t i = 0; is_left && i < count; i++)
                sums[row] += (values[i] - factor->zero_point) * (values[i] - factor->zero_point);
        }
    }
}

// False if a sum is not finite.
static bool take_roots(double *sums, int64_t count) {
    bool are_finite = true;
    for (int64_t i = 0; i < count; i++) {
        sums[i] = sqrt(sums[i]);
        are_finite = are_finite && isfinite(sums[i]);
    }
    return are_finite;
}

// False if a factor has an infinity or a NaN, whose product with a zero is not zero.
static bool find_norms(const struct contraction *contraction, struct sparse_terms *terms) {
    const int64_t rows = contraction->rows;
    const int64_t columns = contraction_positions(contraction);
    terms->left_norms = memory_new((size_t)rows, sizeof(double));
    terms->right_norms = memory_new((size_t)columns, sizeof(double));
    double *listed = terms->are_left ? terms->left_norms : terms->right_norms;
    for (int64_t line = 0; line < (terms->are_left ? rows : columns); line++) {
        for (int64_t i = terms->starts[line]; i < terms->starts[line + 1]; i++)
            listed[line] += terms->entries[i].value * terms->entries[i].value;
    }
    if (terms->are_left)
        add_dense_squares(&contraction->right, false, columns, terms->right_norms);
    else
        add_dense_squares(&contraction->left, true, contraction->depth, terms->left_norms);
    return take_roots(terms->left_norms, rows) && take_roots(terms->right_norms, columns);
}

struct sparse_terms *sparse_terms_list(const struct contraction *contraction, bool of_left) {
    const struct factor *factor = of_left ? &contraction->left : &contraction->right;
    const int64_t columns = contraction_positions(contraction);
    const int64_t lines = of_left ? contraction->rows : columns;
    const int64_t width = of_left ? contraction->depth : columns;
    if (shape_count(&contraction->batch) != 1 || factor->zero_point != 0 || !contraction->rows ||
        !contraction->depth || !columns)
        return NULL;
    struct sparse_terms *terms = memory_new(1, sizeof *terms);
    terms->are_left = of_left;
    terms->starts = memory_new((size_t)lines + 2, sizeof *terms->starts);
    visit_entries(&factor->values, width, terms);
    for (int64_t line = 2; line < lines + 2; line++)
        terms->starts[line] += terms->starts[line - 1];
    const int64_t count = terms->starts[lines + 1];
    if (count * LEAST_THINNING <= lines * contraction->depth)
        terms->entries = bulk_new((size_t)(count + 1) * sizeof *terms->entries);
    if (terms->entries)
        visit_entries(&factor->values, width, terms);
    if (terms->entries && find_norms(contraction, terms))
        return terms;
    sparse_terms_free(terms);
    return NULL;
}

static double error_at(const struct contraction *contraction, int64_t row, int64_t column,
                       double sum) {
    const struct sparse_terms *terms = contraction->sparse_terms;
    return contraction_error(&contraction->model, sum, terms->left_norms[row],
                             terms->right_norms[column]);
}

void sparse_terms_element(const struct contraction *contraction, int64_t index, double *value,
                          double *error) {
    const struct sparse_terms *terms = contraction->sparse_terms;
    const struct factor *dense = terms->are_left ? &contraction->right : &contraction->left;
    const int64_t row = index / contraction->row_stride;
    const int64_t column = index % contraction->row_stride;
    const int64_t line = terms->are_left ? row : column;
    const int64_t start = terms->are_left ? column : row * contraction->depth;
    *value = 0;
    for (int64_t i = terms->starts[line]; i < terms->starts[line + 1]; i++) {
        const struct sparse_entry entry = terms->entries[i];
        *value +=
            entry.value * (tensor_get(&dense->values, start + entry.depth * dense->depth_stride) -
                           dense->zero_point);
    }
    *error = error_at(contraction, row, column, *value);
}

VECTORIZED static void add_multiple(double factor, const double *values, double zero_point,
                                    int64_t count, double *restrict sums) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += factor * (values[i] - zero_point);
}

// Each entry of a left row adds a multiple of a right one, which lies together in memory.
static void sum_run_by_rows(const struct contraction *contraction, int64_t row, int64_t column,
                            int64_t count, double *sums, double *errors) {
    const struct sparse_terms *terms = contraction->sparse_terms;
    const struct factor *right = &contraction->right;
    vector_fill(sums, count, 0);
    for (int64_t i = terms->starts[row]; i < terms->starts[row + 1]; i++) {
        double values[RUN_LENGTH];
        dtype_load(right->values.dtype, right->values.data,
                   terms->entries[i].depth * right->depth_stride + column, 1, count, values);
        add_multiple(terms->entries[i].value, values, right->zero_point, count, sums);
    }
    for (int64_t i = 0; i < count; i++)
        errors[i] = error_at(contraction, row, column + i, sums[i]);
}

void sparse_terms_fast_path(const struct contraction *contraction, core_sink *sink, void *context) {
    const int64_t columns = contraction->row_stride;
    const int64_t runs = number_divide_up(columns, RUN_LENGTH);
#pragma omp parallel for schedule(dynamic) if (contraction->rows * runs > 1)
    for (int64_t run = 0; run < contraction->rows * runs; run++) {
        const int64_t row = run / runs;
        const int64_t column = run % runs * RUN_LENGTH;
        const int64_t count = number_min(RUN_LENGTH, columns - column);
        double sums[RUN_LENGTH];
        double errors[RUN_LENGTH];
        if (contraction->sparse_terms->are_left)
            sum_run_by_rows(contraction, row, column, count, sums, errors);
        for (int64_t i = 0; !contraction->sparse_terms->are_left && i < count; i++)
            sparse_terms_element(contraction, row * columns + column + i, &sums[i], &errors[i]);
        sink(context, row * columns + column, count, sums, errors);
    }
}
