#include "ops/rnn/network.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"

int64_t network_sequence_row(const struct network *network, int64_t direction, int64_t row) {
    const int64_t batch = network->n.batch;
    const bool is_reversed = (direction || network->params->direction == RNN_RIGHT_TO_LEFT) &&
                             network->mistake != RNN_NOT_REVERSED;
    return is_reversed ? (network->n.steps - 1 - row / batch) * batch + row % batch : row;
}

VECTORIZED static void list_exact(const double *values, int64_t count, struct noisy *restrict to) {
    for (int64_t i = 0; i < count; i++)
        to[i] = noisy_exact(values[i]);
}

void network_load_row(const struct network *network, int tensor, int64_t start, int64_t count,
                      struct noisy *to) {
    const struct tensor *from = network->tensors[tensor];
    const bool has_codes = dtype_is_integer(from->dtype);
    for (int64_t first = 0; first < count; first += RUN_LENGTH) {
        const int64_t length = number_min(RUN_LENGTH, count - first);
        double run[RUN_LENGTH];
        dtype_load(from->dtype, from->data, start + first, 1, length, run);
        for (int64_t i = 0; has_codes && i < length; i++)
            run[i] = (run[i] - network->state.shift) / network->state.scale;
        list_exact(run, length, to + first);
    }
}

void network_load(const struct network *network, int tensor, int64_t first_row,
                  struct matrix matrix) {
    const struct tensor *from = network->tensors[tensor];
    for (int64_t row = 0; from && row < matrix.rows; row++)
        network_load_row(network, tensor,
                         (first_row + row) * from->shape.dims[from->shape.rank - 1], matrix.columns,
                         matrix_row(matrix, row));
}

struct noisy network_attention_factor(const struct network *network, int64_t row) {
    const struct noisy attention = noisy_exact(tensor_get(network->tensors[RNN_ATTENTION], row));
    if (network->mistake == RNN_ATTENTION_INVERTED)
        return attention;
    return noisy_complement(network->state.dtype == network->narrowest.dtype
                                ? attention
                                : noisy_maybe_round(&network->narrowest, attention));
}

// Where the weights and the bias have a gate.
static int64_t stored_gate(const struct network *network, int64_t gate) {
    static const int orders[][MOST_GATES] = {
        [RNN_NO_MISTAKE] = {0, 1, 2, 3}, [RNN_GATES_IFOC] = {0, 1, 3, 2},
        [RNN_GATES_IOFC] = {0, 2, 3, 1}, [RNN_GATES_ICFO] = {0, 2, 1, 3},
        [RNN_GATES_RUO] = {1, 0, 2, 3},
    };
    const enum rnn_cell cell = network->params->cell;
    const bool applies = network->mistake == RNN_GATES_RUO
                             ? rnn_is_gru(cell)
                             : network->mistake < RNN_GATES_RUO && cell == RNN_LSTM;
    return orders[applies ? network->mistake : RNN_NO_MISTAKE][gate];
}

// The columns of `count` gates, from `first`. A projection counts as one gate.
static struct weights load_weights(const struct network *network, const struct layer *layer,
                                   enum rnn_tensor tensor, int64_t first, int64_t count,
                                   bool is_transposed) {
    const struct tensor *from = network->tensors[tensor];
    const int64_t width = from->shape.dims[from->shape.rank - 1];
    double *scales = memory_new((size_t)(count * width), sizeof *scales);
    struct stored_weights stored = {
        from,  from->shape.dims[2], shape_count_between(&from->shape, 3, from->shape.rank), count,
        width, .scales = scales};
    for (int64_t gate = 0; gate < count; gate++) {
        const int64_t column =
            tensor == RNN_WEI_PROJ ? 0 : stored_gate(network, first + gate) * width;
        stored.starts[gate] = layer_place(network, layer) * stored.rows * stored.stride + column;
        for (int64_t i = 0; i < width; i++)
            scales[gate * width + i] = 1 / rnn_weights_scale(network->problem, tensor, column + i);
    }
    const struct weights weights = weights_new(&network->summing, &stored, is_transposed);
    free(scales);
    return weights;
}

void layer_load_weights(const struct network *network, struct layer *layer, bool is_transposed) {
    const bool is_gru = rnn_is_gru(network->params->cell);
    layer->input_weights =
        load_weights(network, layer, RNN_WEI_LAYER, 0, network->n.gates, is_transposed);
    layer->state_weights =
        load_weights(network, layer, RNN_WEI_ITER, 0, network->n.gates - is_gru, is_transposed);
    if (is_gru)
        layer->inner_weights =
            load_weights(network, layer, RNN_WEI_ITER, GRU_CANDIDATE, 1, is_transposed);
    if (network->params->has_projection)
        layer->inner_weights = load_weights(network, layer, RNN_WEI_PROJ, 0, 1, is_transposed);
}

void layer_free_weights(struct layer *layer) {
    weights_free(&layer->input_weights);
    weights_free(&layer->state_weights);
    weights_free(&layer->inner_weights);
}

// Enough rows for a GEMM to run at full speed, and few enough to stay in the cache.
int64_t network_steps_at_once(const struct network *network) {
    enum { GOOD_ROWS = 96 };
    return number_min(number_max(GOOD_ROWS / network->n.batch, 1), network->n.steps);
}

struct layer layer_new(const struct network *network, int64_t index, int64_t direction,
                       struct matrix input) {
    const struct rnn_sizes n = network->n;
    const int64_t rows = n.steps * n.batch;
    const bool has_inner = rnn_is_gru(network->params->cell) || network->params->has_projection;
    const bool is_forward = problem_is_forward(network->problem);
    struct noisy *states = matrix_new_unset(1, n.batch * n.sic + rows * n.dic).at;
    const struct layer layer = {
        .index = index,
        .direction = direction,
        .bias = matrix_new(n.biases, n.dhc),
        .peephole = matrix_new(3, n.dhc),
        .input = input,
        .before = {states, rows, n.sic, n.sic},
        .after = {states + n.batch * n.sic, rows, n.dic, n.dic},
        .unrounded = matrix_new_unset(n.batch, n.dic),
        .cells = matrix_new_unset(is_forward ? 2 * n.batch : rows + n.batch,
                                  network->params->cell == RNN_LSTM ? n.dhc : 0),
        .gates =
            matrix_new_unset(is_forward ? network_steps_at_once(network) * n.batch : rows + n.batch,
                             n.gates * n.dhc),
        .inner = matrix_new_unset(is_forward ? n.batch : rows, has_inner ? n.dhc : 0),
    };
    matrix_clear(layer_step(network, layer.before, 0));
    matrix_clear(layer_step(network, layer.cells, 0));
    const int64_t place = layer_place(network, &layer);
    const int64_t bias_place = network->mistake == RNN_FIRST_LAYERS_BIAS ? direction : place;
    for (int64_t gate = 0; gate < n.biases; gate++)
        network_load(network, RNN_BIAS, bias_place * n.biases + stored_gate(network, gate),
                     matrix_rows(layer.bias, gate, 1));
    network_load(network, RNN_WEI_PEEPHOLE, place * 3, layer.peephole);
    if (network->mistake != RNN_STATE_IGNORED)
        network_load(network, RNN_SRC_ITER, place * n.batch, layer_step(network, layer.before, 0));
    if (network->mistake != RNN_CELL_STATE_IGNORED)
        network_load(network, RNN_SRC_ITER_C, place * n.batch, layer_step(network, layer.cells, 0));
    return layer;
}

void layer_free(struct layer *layer) {
    const struct matrix owned[] = {layer->bias,  layer->peephole, layer->before, layer->unrounded,
                                   layer->cells, layer->gates,    layer->inner};
    for (int i = 0; i < COUNT_OF(owned); i++)
        bulk_free(owned[i].at);
    layer_free_weights(layer);
    *layer = (struct layer){0};
}
