#include "ops/rnn/network.h"

#include <stdlib.h>

#include "base/memory.h"

int64_t network_sequence_row(const struct network *network, int64_t direction, int64_t row) {
    const int64_t batch = network->n.batch;
    const bool is_reversed = (direction || network->params->direction == RNN_RIGHT_TO_LEFT) &&
                             network->mistake != RNN_NOT_REVERSED;
    return is_reversed ? (network->n.steps - 1 - row / batch) * batch + row % batch : row;
}

void network_load(const struct network *network, int tensor, int64_t first_row,
                  struct matrix matrix) {
    const struct tensor *from = network->tensors[tensor];
    const bool has_codes = from && dtype_is_integer(from->dtype);
    const double shift = has_codes ? network->state.shift : 0;
    const double scale = has_codes ? network->state.scale : 1;
    for (int64_t row = 0; from && row < matrix.rows; row++) {
        const int64_t start = (first_row + row) * from->shape.dims[from->shape.rank - 1];
        for (int64_t i = 0; i < matrix.columns; i++)
            matrix_row(matrix, row)[i] = noisy_exact((tensor_get(from, start + i) - shift) / scale);
    }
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
    static const int orders[][4] = {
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
static struct factor load_weights(const struct network *network, const struct layer *layer,
                                  enum rnn_tensor tensor, int64_t first, int64_t count) {
    const struct tensor *from = network->tensors[tensor];
    const int64_t rows = from->shape.dims[2];
    const int64_t width = from->shape.dims[from->shape.rank - 1];
    const int64_t stride = shape_count_between(&from->shape, 3, from->shape.rank);
    double *values = memory_resize(NULL, (size_t)(rows * count * width), sizeof *values);
    double *scales = memory_new((size_t)width, sizeof *scales);
    for (int64_t gate = 0; gate < count; gate++) {
        const int64_t start =
            tensor == RNN_WEI_PROJ ? 0 : stored_gate(network, first + gate) * width;
        for (int64_t i = 0; i < width; i++)
            scales[i] = 1 / rnn_weights_scale(network->problem, tensor, start + i);
        for (int64_t row = 0; row < rows; row++) {
            double *run = values + (row * count + gate) * width;
            dtype_load(from->dtype, from->data,
                       (layer_place(network, layer) * rows + row) * stride + start, 1, width, run);
            for (int64_t i = 0; i < width; i++)
                run[i] *= scales[i];
        }
    }
    free(scales);
    return factor_of_exact(&network->summing, rows, count * width, values);
}

void layer_load_weights(const struct network *network, struct layer *layer) {
    const bool is_gru = rnn_is_gru(network->params->cell);
    layer->input_weights = load_weights(network, layer, RNN_WEI_LAYER, 0, network->n.gates);
    layer->state_weights = load_weights(network, layer, RNN_WEI_ITER, 0, network->n.gates - is_gru);
    if (is_gru)
        layer->inner_weights = load_weights(network, layer, RNN_WEI_ITER, GRU_CANDIDATE, 1);
    if (network->params->has_projection)
        layer->inner_weights = load_weights(network, layer, RNN_WEI_PROJ, 0, 1);
}

void layer_free_weights(struct layer *layer) {
    factor_free(&layer->input_weights);
    factor_free(&layer->state_weights);
    factor_free(&layer->inner_weights);
}

struct layer layer_new(const struct network *network, int64_t index, int64_t direction,
                       struct matrix input) {
    const struct rnn_sizes n = network->n;
    const int64_t rows = n.steps * n.batch;
    const bool has_inner = rnn_is_gru(network->params->cell) || network->params->has_projection;
    const struct layer layer = {
        .index = index,
        .direction = direction,
        .bias = matrix_new(n.biases, n.dhc),
        .peephole = matrix_new(3, n.dhc),
        .input = input,
        .before = matrix_new(rows, n.sic),
        .after = matrix_new(rows, n.dic),
        .unrounded = matrix_new(rows, n.dic),
        .cells = matrix_new(rows + n.batch, network->params->cell == RNN_LSTM ? n.dhc : 0),
        .gates = matrix_new(rows, n.gates * n.dhc),
        .inner = matrix_new(rows, has_inner ? n.dhc : 0),
    };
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
    const struct matrix owned[] = {layer->bias,      layer->peephole, layer->before, layer->after,
                                   layer->unrounded, layer->cells,    layer->gates,  layer->inner};
    for (int i = 0; i < COUNT_OF(owned); i++)
        free(owned[i].at);
    layer_free_weights(layer);
    *layer = (struct layer){0};
}
