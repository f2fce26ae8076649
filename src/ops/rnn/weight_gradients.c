#include "ops/rnn/weight_gradients.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"

enum { WIDTH = 4 * PANEL }; // of what the fast path computes at once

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

static void pass_part(const struct weight_gradients *of, int64_t number, core_sink *sink,
                      void *context) {
    const struct gradient_part *part = &of->parts[number];
    const int64_t columns = part->product.right.count;
    const int64_t start = number / PARTS_OF_LAYER * of->rows * of->columns + part->first_column;
#pragma omp parallel for collapse(2) schedule(static) if (of->rows * columns >= PARALLEL_THRESHOLD)
    for (int64_t column = 0; column < columns; column += WIDTH) {
        for (int64_t row = 0; row < of->rows; row += PANEL) {
            struct noisy block[PANEL * WIDTH];
            const int64_t width = number_min(WIDTH, columns - column);
            const struct matrix sum = {block, number_min(PANEL, of->rows - row), width, width};
            for (int64_t i = 0; i < sum.rows * width; i++)
                block[i] = noisy_exact(of->old_value);
            product_add_part(&part->product, row, column, sum);
            for (int64_t i = 0; i < sum.rows; i++) {
                double values[WIDTH];
                double errors[WIDTH];
                noisy_bounds(matrix_row(sum, i), width, values, errors);
                sink(context, start + (row + i) * of->columns + column, width, values, errors);
            }
        }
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
