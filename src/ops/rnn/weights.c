#include "ops/rnn/weights.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "ops/rnn/rnn.h"
#include "tensor/floats.h"

static void read_row(const struct stored_weights *stored, int64_t row, float *values) {
    for (int64_t gate = 0; gate < stored->gates; gate++) {
        for (int64_t i = 0; i < stored->width; i += RUN_LENGTH)
            floats_load(stored->tensor, stored->starts[gate] + row * stored->stride + i,
                        number_min(RUN_LENGTH, stored->width - i),
                        values + gate * stored->width + i);
    }
}

static void place_in_factor(const struct stored_weights *stored, struct weight_block block,
                            const struct factor *factor) {
    for (int64_t column = 0; column < block.columns; column += PANEL) {
        const int64_t width = number_min(PANEL, block.columns - column);
        double *to =
            factor->values + (block.is_transposed ? factor_index(factor, block.top, column)
                                                  : factor_index(factor, column, block.top));
        for (int64_t row = 0; row < block.rows; row++) {
            const float *from = block.values + row * block.pitch + column;
            for (int64_t i = 0; i < width; i++)
                to[block.is_transposed ? i * PANEL + row : row * PANEL + i] =
                    (double)from[i] * stored->scales[column + i];
        }
    }
}

static void read_blocks(const struct stored_weights *stored, bool is_transposed,
                        const struct weights *weights) {
    enum { LINE = 16 }; // an odd number of cache lines spreads a column over the cache
    const int64_t columns = stored->gates * stored->width;
    const int64_t pitch = (number_divide_up(columns, LINE) | 1) * LINE;
#pragma omp parallel if (stored->rows * columns >= PARALLEL_THRESHOLD)
    {
        float *values = bulk_require((size_t)(BLOCK_ROWS * pitch), sizeof *values);
#pragma omp for schedule(static)
        for (int64_t top = 0; top < stored->rows; top += BLOCK_ROWS) {
            const struct weight_block block = {
                values,  top,   number_min(BLOCK_ROWS, stored->rows - top),
                columns, pitch, is_transposed};
            for (int64_t row = 0; row < block.rows; row++)
                read_row(stored, top + row, values + row * pitch);
            if (weights->pooled.values)
                pooled_place(&weights->pooled, block);
            else
                place_in_factor(stored, block, &weights->factor);
        }
        bulk_free(values);
    }
}

// Only int8 weights have scales, and they have no backward pass that would transpose them.
struct weights weights_new(const struct summing *summing, const struct stored_weights *stored,
                           bool is_transposed) {
    const int64_t columns = stored->gates * stored->width;
    struct weights weights = {is_transposed ? stored->rows : columns,
                              is_transposed ? columns : stored->rows};
    const bool is_pooled = !summing->is_structured && weights.depth >= RNN_LEAST_POOLED &&
                           !(is_transposed && dtype_is_integer(stored->tensor->dtype));
    if (is_pooled)
        weights.pooled =
            pooled_new(weights.count, weights.depth, is_transposed ? NULL : stored->scales);
    else
        weights.factor = factor_new_exact(weights.count, weights.depth);
    read_blocks(stored, is_transposed, &weights);
    if (is_pooled)
        pooled_finish(&weights.pooled);
    else
        factor_finish_exact(summing, &weights.factor);
    return weights;
}

void weights_add_product(const struct summing *summing, struct matrix left,
                         const struct weights *weights, struct matrix sum) {
    if (weights->pooled.values)
        pooled_add_product(summing, left, &weights->pooled, sum);
    else
        matrix_add_product(summing, left, weights->factor, sum);
}

void weights_free(struct weights *weights) {
    pooled_free(&weights->pooled);
    factor_free(&weights->factor);
}
