// The forward pass of one layer.
#include <string.h>

#include "ops/rnn/network.h"

// Computes one channel of one row.
typedef void cell_part(const struct network *network, struct layer *layer, int64_t row, int64_t i);

static void visit(const struct network *network, struct layer *layer, int64_t step,
                  int64_t channels, cell_part *part) {
    const int64_t batch = network->n.batch;
#pragma omp parallel for schedule(static) if (batch * channels >= PARALLEL_THRESHOLD / 4)
    for (int64_t row = step * batch; row < (step + 1) * batch; row++) {
        for (int64_t i = 0; i < channels; i++)
            part(network, layer, row, i);
    }
}

// Replaces a gate's sum by its activation.
static struct noisy open_gate(const struct network *network, const struct function *function,
                              struct noisy *gate) {
    const struct noisy sum = noisy_maybe_round(&network->gate, *gate);
    *gate = noisy_maybe_round(&network->gate, noisy_activate(function, sum));
    return *gate;
}

// An int8 kernel computes value * scale + shift in f32 first.
static struct noisy before_storing(const struct network *network, struct noisy x) {
    const double size = fabs(x.value) + network->summing.offset;
    if (dtype_is_integer(network->state.dtype))
        x.variance += ROUNDOFF * ROUNDOFF * size * size;
    return x;
}

// Under a math mode, a state of f32 may be rounded too.
static struct noisy loosen(const struct network *network, struct noisy x) {
    return network->state.dtype == DTYPE_F32 ? noisy_maybe_round(&network->narrowest, x) : x;
}

static void vanilla(const struct network *network, struct layer *layer, int64_t row, int64_t i) {
    matrix_row(layer->unrounded, row)[i] =
        open_gate(network, &network->activation, &matrix_row(layer->gates, row)[i]);
}

static void peep(const struct network *network, const struct layer *layer, int which, int64_t i,
                 struct noisy cell, struct noisy *gate) {
    if (network->params->has_peephole)
        *gate = noisy_add(*gate, noisy_multiply(matrix_row(layer->peephole, which)[i], cell));
}

static void lstm(const struct network *network, struct layer *layer, int64_t row, int64_t i) {
    const int64_t dhc = network->n.dhc;
    struct noisy *gates = &matrix_row(layer->gates, row)[i];
    const struct noisy old = matrix_row(layer->cells, row)[i];
    peep(network, layer, 0, i, old, &gates[LSTM_INPUT * dhc]);
    peep(network, layer, 1, i, old, &gates[LSTM_FORGET * dhc]);
    const struct noisy input = open_gate(network, &network->logistic, &gates[LSTM_INPUT * dhc]);
    const struct noisy forget = open_gate(network, &network->logistic, &gates[LSTM_FORGET * dhc]);
    const struct noisy candidate = open_gate(network, &network->tanh, &gates[LSTM_CANDIDATE * dhc]);

    const struct noisy fresh =
        noisy_add(noisy_multiply(forget, noisy_exact(old.value)), noisy_multiply(input, candidate));
    const struct noisy carried = noisy_multiply(forget, (struct noisy){0, old.variance});
    const struct noisy cell = noisy_add_related(carried, noisy_maybe_round(&network->cell, fresh));
    matrix_row(layer->cells, row + network->n.batch)[i] = cell;

    peep(network, layer, 2, i, network->mistake == RNN_PEEPHOLE_ON_OLD_CELL ? old : cell,
         &gates[LSTM_OUTPUT * dhc]);
    struct noisy state =
        noisy_multiply(open_gate(network, &network->logistic, &gates[LSTM_OUTPUT * dhc]),
                       noisy_activate(&network->tanh, cell));
    if (network->mistake == RNN_CLAMPED_AT_ZERO && network->state.dtype == DTYPE_S8)
        state.value = greater(state.value, 0);
    if (network->params->has_projection)
        matrix_row(layer->inner, row)[i] =
            loosen(network, noisy_round(&network->state, before_storing(network, state)));
    else
        matrix_row(layer->unrounded, row)[i] = state;
}

static void gru_reset(const struct network *network, struct layer *layer, int64_t row, int64_t i) {
    const int64_t dhc = network->n.dhc;
    struct noisy *gates = &matrix_row(layer->gates, row)[i];
    struct noisy *inner = &matrix_row(layer->inner, row)[i];
    const struct noisy reset = open_gate(network, &network->logistic, &gates[GRU_RESET * dhc]);
    if (!rnn_is_linear_before_reset(network->params->cell)) {
        *inner = noisy_maybe_round(&network->narrowest,
                                   noisy_multiply(reset, matrix_row(layer->before, row)[i]));
        return;
    }
    const struct noisy bias = matrix_row(layer->bias, GRU_SECOND_BIAS)[i];
    const bool is_outside = network->mistake == RNN_BIAS_OUTSIDE_RESET;
    *inner = is_outside ? *inner : noisy_add(*inner, bias);
    gates[GRU_CANDIDATE * dhc] =
        noisy_add(gates[GRU_CANDIDATE * dhc], noisy_multiply(reset, *inner));
    gates[GRU_CANDIDATE * dhc].value += is_outside ? bias.value : 0;
}

// The update gate is in both terms of u h + (1 - u) c, so its error counts once, times h - c.
static void gru_update(const struct network *network, struct layer *layer, int64_t row, int64_t i) {
    const int64_t dhc = network->n.dhc;
    struct noisy *gates = &matrix_row(layer->gates, row)[i];
    const struct noisy old = matrix_row(layer->before, row)[i];
    const struct noisy candidate = open_gate(network, &network->tanh, &gates[GRU_CANDIDATE * dhc]);
    struct noisy update = open_gate(network, &network->logistic, &gates[GRU_UPDATE * dhc]);
    if (network->mistake == RNN_UPDATE_INVERTED)
        update = noisy_complement(update);
    if (rnn_has_attention(network->params->cell))
        update = noisy_multiply(update, network_attention_factor(network, row));

    const double gap = old.value - candidate.value;
    const double size = fabs(old.value * update.value) + fabs(candidate.value);
    const struct noisy doubt = {0, candidate.variance};
    const struct noisy fresh = {candidate.value + update.value * gap,
                                gap * gap * update.variance +
                                    4 * ROUNDOFF * ROUNDOFF * size * size +
                                    noisy_multiply(noisy_complement(update), doubt).variance};
    matrix_row(layer->unrounded, row)[i] =
        noisy_add_related(noisy_multiply(update, (struct noisy){0, old.variance}), fresh);
}

// The last layer's states are in dst_layer. Each that is right is taken from there, so that the
// next step starts without any error.
static bool take_kernels_state(const struct network *network, const struct layer *layer,
                               int64_t row, int64_t i, struct noisy *state) {
    const struct tensor *dst = network->tensors[RNN_DST_LAYER];
    const struct storage *storage = &network->state;
    if (!network->has_results || layer->index + 1 < network->n.layers ||
        network->params->direction == RNN_SUM)
        return false;
    double got =
        tensor_get(dst, network_sequence_row(network, layer->direction, row) * dst->shape.dims[2] +
                            layer->direction * network->n.dic + i);
    if (dtype_is_integer(dst->dtype))
        got = (got - storage->shift) / storage->scale;
    else if (dtype_is_integer(storage->dtype))
        got = storage_round(storage, got);
    if (!(got >= storage_round(storage, state->value - noisy_bound(*state)) &&
          got <= storage_round(storage, state->value + noisy_bound(*state))))
        return false;
    *state = noisy_exact(got);
    return true;
}

static void store_state(const struct network *network, struct layer *layer, int64_t row,
                        int64_t i) {
    struct noisy *unrounded = &matrix_row(layer->unrounded, row)[i];
    struct noisy state = *unrounded = loosen(network, before_storing(network, *unrounded));
    matrix_row(layer->after, row)[i] = take_kernels_state(network, layer, row, i, &state)
                                           ? loosen(network, state)
                                           : noisy_round(&network->state, state);
}

static void store_initial_state(const struct network *network, struct layer *layer, int64_t row,
                                int64_t i) {
    struct noisy *state = &matrix_row(layer->before, row)[i];
    if (rnn_types(network->problem)->iter != network->state.dtype)
        *state = noisy_round(&network->state, before_storing(network, *state));
    *state = loosen(network, *state);
}

static void run_step(const struct network *network, struct layer *layer, int64_t step) {
    const struct summing *summing = &network->summing;
    const enum rnn_cell cell = network->params->cell;
    const int64_t dhc = network->n.dhc;
    const struct matrix before = layer_step(network, layer->before, step);
    const struct matrix gates = layer_step(network, layer->gates, step);
    const struct matrix inner = layer_step(network, layer->inner, step);
    matrix_add_product(summing, before, layer->state_weights,
                       matrix_columns(gates, 0, layer->state_weights.columns));
    if (rnn_is_linear_before_reset(cell))
        matrix_add_product(summing, before, layer->inner_weights, inner);
    visit(network, layer, step, dhc,
          rnn_is_gru(cell)   ? gru_reset
          : cell == RNN_LSTM ? lstm
                             : vanilla);
    if (rnn_is_gru(cell) && !rnn_is_linear_before_reset(cell))
        matrix_add_product(summing, inner, layer->inner_weights,
                           matrix_columns(gates, GRU_CANDIDATE * dhc, dhc));
    if (rnn_is_gru(cell))
        visit(network, layer, step, dhc, gru_update);
    if (network->params->has_projection)
        matrix_add_product(summing, inner, layer->inner_weights,
                           layer_step(network, layer->unrounded, step));
    visit(network, layer, step, network->n.dic, store_state);
}

void layer_forward(const struct network *network, struct layer *layer) {
    const struct rnn_sizes n = network->n;
    for (int64_t row = 0; row < layer->gates.rows; row++)
        memcpy(matrix_row(layer->gates, row), layer->bias.at,
               (size_t)layer->gates.columns * sizeof(struct noisy));
    matrix_add_product(&network->summing, layer->input, layer->input_weights, layer->gates);
    visit(network, layer, 0, n.sic, store_initial_state);
    for (int64_t step = 0; step < n.steps; step++) {
        if (step)
            memcpy(layer_step(network, layer->before, step).at,
                   layer_step(network, layer->after, step - 1).at,
                   (size_t)(n.batch * n.dic) * sizeof(struct noisy));
        run_step(network, layer, step);
    }
}
