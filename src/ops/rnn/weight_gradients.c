#include "ops/rnn/weight_gradients.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct weight_gradients *of = core;
    const int64_t column = index % of->columns;
    const int64_t row = index / of->columns;
    const struct gradient_part *part = &of->parts[row / of->rows * PARTS_OF_LAYER];
    part += column >= part->product.right.count;
    struct noisy x = noisy_exact(of->old_value);
    if (part->product.right.count)
        x = product_element(&part->product, row % of->rows, column - part->first_column, x);
    *value = x.value;
    *error = noisy_bound(x);
}

VECTORIZED static void fill(struct noisy *x, int64_t count, double value) {
    for (int64_t i = 0; i < count; i++)
        x[i] = noisy_exact(value);
}

static void pass_part(const struct weight_gradients *of, int64_t number, core_sink *sink,
                      void *context) {
    const struct gradient_part *part = &of->parts[number];
    const int64_t columns = part->product.right.count;
    const int64_t start = number / PARTS_OF_LAYER * of->rows * of->columns + part->first_column;
    const int64_t height = of->rows > 2 * (int64_t)PART_ROWS ? PART_ROWS : PART_ROWS / 2;
#pragma omp parallel if (of->rows * columns >= PARALLEL_THRESHOLD)
    {
        const struct matrix block =
            matrix_new_unset(number_min(height, of->rows), number_min(PART_COLUMNS, columns));
#pragma omp for collapse(2) schedule(static)
        for (int64_t column = 0; column < columns; column += PART_COLUMNS) {
            for (int64_t row = 0; row < of->rows; row += height) {
                const struct matrix sum = {block.at, number_min(height, of->rows - row),
                                           number_min(PART_COLUMNS, columns - column),
                                           block.stride};
                fill(block.at, sum.rows * sum.stride, of->old_value);
                product_add_part(&part->product, row, column, sum);
                for (int64_t i = 0; i < sum.rows; i++) {
                    LINE_ALIGNED double values[PART_COLUMNS];
                    LINE_ALIGNED double errors[PART_COLUMNS];
                    noisy_bounds(matrix_row(sum, i), sum.columns, values, errors);
                    sink(context, start + (row + i) * of->columns + column, sum.columns, values,
                         errors);
                }
            }
        }
        bulk_free(block.at);
    }
}

// An empty batch has no products.
static bool fast_path(const void *core, core_sink *sink, void *context) {
    const struct weight_gradients *of = core;
    if (!of->parts->product.right.count)
        return false;
    for (int64_t number = 0; number < of->places * PARTS_OF_LAYER; number++)
        pass_part(of, number, sink, context);
    return true;
}

static void release(void *core) {
    struct weight_gradients *of = core;
    for (int64_t number = 0; number < of->places * PARTS_OF_LAYER; number++) {
        factor_free(&of->parts[number].product.left);
        if (!of->parts[number].shares_right)
            factor_free(&of->parts[number].product.right);
    }
    free(of->parts);
}

struct weight_gradients *weight_gradients_start(struct reference *reference,
                                                const struct tensor *output, double old_value) {
    static const struct core_type type = {element, fast_path, release};
    const struct shape *shape = &output->shape;
    const int64_t places = shape_count_between(shape, 0, 2);
    struct weight_gradients *of = reference_start(reference, &type, sizeof *of, output);
    *of = (struct weight_gradients){places, shape->dims[2],
                                    shape_count_between(shape, 3, shape->rank), old_value,
                                    memory_new((size_t)places * PARTS_OF_LAYER, sizeof *of->parts)};
    return of;
}

void weight_gradients_set(struct weight_gradients *gradients, int64_t place,
                          struct gradient_part part) {
    gradients->parts[place * PARTS_OF_LAYER + (part.first_column > 0)] = part;
}
