// The forward pass of one layer.
#include <string.h>

#include "base/independent.h"
#include "base/number.h"
#include "ops/rnn/outputs.h"

// Computes one row.
typedef void cell_part(const struct network *network, struct layer *layer, int64_t row);

static void visit(const struct network *network, struct layer *layer, int64_t step,
                  cell_part *part) {
    const int64_t batch = network->n.batch;
#pragma omp parallel for schedule(static) if (batch * network->n.dhc >= PARALLEL_THRESHOLD / 4)
    for (int64_t row = step * batch; row < (step + 1) * batch; row++)
        part(network, layer, row);
}

static void round_gate(const struct network *network, struct noisy *gate) {
    for (int64_t i = 0; network->gate.dtype != DTYPE_F32 && i < network->n.dhc; i++)
        gate[i] = noisy_maybe_round(&network->gate, gate[i]);
}

static struct noisy *gate_of(const struct network *network, const struct layer *layer, int64_t row,
                             int gate) {
    return layer_row(layer->gates, row) + gate * network->n.dhc;
}

// Replaces a gate's sums by their activations.
static const struct noisy *open_gate(const struct network *network, const struct function *function,
                                     struct noisy *gate) {
    round_gate(network, gate);
    network_activate(network, function, gate, network->n.dhc);
    round_gate(network, gate);
    return gate;
}

// An int8 kernel computes value * scale + shift in f32 first.
static struct noisy before_storing(const struct network *network, struct noisy x) {
    const double size = fabs(x.value) + network->summing.offset;
    if (storage_has_codes(&network->state))
        x.variance += ROUNDOFF * ROUNDOFF * size * size;
    return x;
}

// Under a math mode, a state of f32 may be rounded too.
static struct noisy loosen(const struct network *network, struct noisy x) {
    return network->state.dtype == DTYPE_F32 ? noisy_maybe_round(&network->narrowest, x) : x;
}

static void vanilla(const struct network *network, struct layer *layer, int64_t row) {
    memcpy(layer_row(layer->unrounded, row),
           open_gate(network, &network->activation, gate_of(network, layer, row, 0)),
           (size_t)network->n.dhc * sizeof(struct noisy));
}

// Opens a gate that may have a peephole.
static const struct noisy *peep(const struct network *network, const struct layer *layer, int which,
                                const struct noisy *cells, struct noisy *gate) {
    for (int64_t i = 0; network->params->has_peephole && i < network->n.dhc; i++)
        gate[i] =
            noisy_add(gate[i], noisy_multiply(matrix_row(layer->peephole, which)[i], cells[i]));
    return open_gate(network, &network->logistic, gate);
}

VECTORIZED static void lstm(const struct network *network, struct layer *layer, int64_t row) {
    const int64_t dhc = network->n.dhc;
    const struct storage storage = network->cell;
    const struct noisy *old = layer_row(layer->cells, row);
    const struct noisy *input =
        peep(network, layer, 0, old, gate_of(network, layer, row, LSTM_INPUT));
    const struct noisy *forget =
        peep(network, layer, 1, old, gate_of(network, layer, row, LSTM_FORGET));
    const struct noisy *candidate =
        open_gate(network, &network->tanh, gate_of(network, layer, row, LSTM_CANDIDATE));

    struct noisy *cells = layer_row(layer->cells, row + network->n.batch);
    INDEPENDENT
    for (int64_t i = 0; i < dhc; i++) {
        const struct noisy fresh = noisy_add(noisy_multiply(forget[i], noisy_exact(old[i].value)),
                                             noisy_multiply(input[i], candidate[i]));
        const struct noisy carried = noisy_multiply(forget[i], (struct noisy){0, old[i].variance});
        cells[i] = noisy_add_related(carried, noisy_maybe_round(&storage, fresh));
    }

    const struct noisy *output =
        peep(network, layer, 2, network->mistake == RNN_PEEPHOLE_ON_OLD_CELL ? old : cells,
             gate_of(network, layer, row, LSTM_OUTPUT));
    struct noisy *states =
        layer_row(network->params->has_projection ? layer->inner : layer->unrounded, row);
    memcpy(states, cells, (size_t)dhc * sizeof *states);
    network_activate(network, &network->tanh, states, dhc);
    for (int64_t i = 0; i < dhc; i++)
        states[i] = noisy_multiply(output[i], states[i]);
    const bool is_clamped =
        network->mistake == RNN_CLAMPED_AT_ZERO && network->state.dtype == DTYPE_S8;
    for (int64_t i = 0; is_clamped && i < dhc; i++)
        states[i].value = greater(states[i].value, 0);
    for (int64_t i = 0; network->params->has_projection && i < dhc; i++)
        states[i] =
            loosen(network, noisy_round(&network->state, before_storing(network, states[i])));
}

VECTORIZED static void gru_reset(const struct network *network, struct layer *layer, int64_t row) {
    const struct storage storage = network->narrowest;
    const struct noisy *reset =
        open_gate(network, &network->logistic, gate_of(network, layer, row, GRU_RESET));
    const struct noisy *old = matrix_row(layer->before, row);
    struct noisy *inner = layer_row(layer->inner, row);
    if (!rnn_is_linear_before_reset(network->params->cell)) {
        for (int64_t i = 0; i < network->n.dhc; i++)
            inner[i] = noisy_maybe_round(&storage, noisy_multiply(reset[i], old[i]));
        return;
    }
    const struct noisy *bias = matrix_row(layer->bias, GRU_SECOND_BIAS);
    const bool is_outside = network->mistake == RNN_BIAS_OUTSIDE_RESET;
    struct noisy *candidate = gate_of(network, layer, row, GRU_CANDIDATE);
    for (int64_t i = 0; !is_outside && i < network->n.dhc; i++)
        inner[i] = noisy_add(inner[i], bias[i]);
    for (int64_t i = 0; i < network->n.dhc; i++)
        candidate[i] = noisy_add(candidate[i], noisy_multiply(reset[i], inner[i]));
    for (int64_t i = 0; is_outside && i < network->n.dhc; i++)
        candidate[i].value += bias[i].value;
}

// The update gate is in both terms of u h + (1 - u) c, so its error counts once, times h - c.
static inline struct noisy blend(struct noisy update, struct noisy old, struct noisy candidate) {
    const double gap = old.value - candidate.value;
    const double size = fabs(old.value * update.value) + fabs(candidate.value);
    const struct noisy doubt = {0, candidate.variance};
    const struct noisy fresh = {candidate.value + update.value * gap,
                                gap * gap * update.variance +
                                    4 * ROUNDOFF * ROUNDOFF * size * size +
                                    noisy_multiply(noisy_complement(update), doubt).variance};
    return noisy_add_related(noisy_multiply(update, (struct noisy){0, old.variance}), fresh);
}

// The new states start as the update gate.
VECTORIZED static void gru_update(const struct network *network, struct layer *layer, int64_t row) {
    const int64_t dhc = network->n.dhc;
    const struct noisy *old = matrix_row(layer->before, row);
    const struct noisy *candidate =
        open_gate(network, &network->tanh, gate_of(network, layer, row, GRU_CANDIDATE));
    struct noisy *states = layer_row(layer->unrounded, row);
    memcpy(states, open_gate(network, &network->logistic, gate_of(network, layer, row, GRU_UPDATE)),
           (size_t)dhc * sizeof *states);
    for (int64_t i = 0; network->mistake == RNN_UPDATE_INVERTED && i < dhc; i++)
        states[i] = noisy_complement(states[i]);
    if (rnn_has_attention(network->params->cell)) {
        const struct noisy factor = network_attention_factor(network, row);
        for (int64_t i = 0; i < dhc; i++)
            states[i] = noisy_multiply(states[i], factor);
    }
    for (int64_t i = 0; i < dhc; i++)
        states[i] = blend(states[i], old[i], candidate[i]);
}

// Behind a GRU's flat update gate, each step's small change is rounded away in the same direction.
static inline struct noisy rounded_state(const struct storage *storage, bool drifts,
                                         struct noisy state) {
    const struct noisy rounded = noisy_round(storage, state);
    const double drift = 2 * sqrt(state.variance * greater(rounded.variance - state.variance, 0));
    return (struct noisy){rounded.value, rounded.variance + (drifts ? drift : 0)};
}

VECTORIZED static void round_states(const struct network *network, const struct noisy *states,
                                    int64_t count, struct noisy *restrict rounded) {
    const struct storage storage = network->state;
    const bool drifts = network->summing.repeats_roundings && rnn_is_gru(network->params->cell);
    if (storage.dtype == DTYPE_F32) {
        memcpy(rounded, states, (size_t)count * sizeof *states);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        rounded[i] = rounded_state(&storage, drifts, states[i]);
}

// `got` has the states as the kernel has written them. Returns how many are wrong, and makes those
// NaN.
VECTORIZED static int64_t mark_wrong(struct storage storage, const struct noisy *states,
                                     int64_t count, struct noisy *restrict got) {
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++) {
        const double bound = noisy_bound(states[i]);
        const double low = storage_round(&storage, states[i].value - bound);
        const double high = storage_round(&storage, states[i].value + bound);
        const bool is_right = (got[i].value >= low) & (got[i].value <= high);
        got[i] = noisy_exact(is_right ? got[i].value : (double)NAN);
        wrong += !is_right;
    }
    return wrong;
}

// The last layer's states are in dst_layer. One that is right is taken over, so that the next step
// starts without any error.
static void take_over_states(const struct network *network, struct layer *layer, int64_t row) {
    const int64_t dic = network->n.dic;
    const struct tensor *dst = network->tensors[RNN_DST_LAYER];
    const bool are_decoded = storage_has_codes(&network->state) && !dtype_is_integer(dst->dtype);
    const struct noisy *unrounded = layer_row(layer->unrounded, row);
    struct noisy *after = matrix_row(layer->after, row);
    network_load_row(network, RNN_DST_LAYER,
                     network_sequence_row(network, layer->direction, row) * dst->shape.dims[2] +
                         layer->direction * dic,
                     dic, after);
    for (int64_t i = 0; are_decoded && i < dic; i++)
        after[i].value = storage_round(&network->state, after[i].value);
    if (mark_wrong(network->state, unrounded, dic, after))
        layer->has_wrong_state = true;
    else if (network->state.dtype == network->narrowest.dtype)
        return;
    for (int64_t i = 0; i < dic; i++) {
        if (isnan(after[i].value))
            round_states(network, &unrounded[i], 1, &after[i]);
        else
            after[i] = loosen(network, after[i]);
    }
}

static void store_states(const struct network *network, struct layer *layer, int64_t row) {
    const bool is_last = layer->index + 1 == network->n.layers;
    const bool is_widened =
        storage_has_codes(&network->state) || network->state.dtype != network->narrowest.dtype;
    struct noisy *unrounded = layer_row(layer->unrounded, row);
    for (int64_t i = 0; is_widened && i < network->n.dic; i++)
        unrounded[i] = loosen(network, before_storing(network, unrounded[i]));
    if (is_last && network->has_results && network->params->direction != RNN_SUM)
        take_over_states(network, layer, row);
    else
        round_states(network, unrounded, network->n.dic, matrix_row(layer->after, row));
    if (is_last)
        outputs_keep_row(network, layer, row);
}

// All that follows a step's last product, if that is no projection.
static void finish_cell(const struct network *network, struct layer *layer, int64_t row) {
    const enum rnn_cell cell = network->params->cell;
    if (rnn_is_linear_before_reset(cell))
        gru_reset(network, layer, row);
    (rnn_is_gru(cell) ? gru_update : cell == RNN_LSTM ? lstm : vanilla)(network, layer, row);
    store_states(network, layer, row);
}

static void store_initial_states(const struct network *network, struct layer *layer, int64_t row) {
    struct noisy *states = matrix_row(layer->before, row);
    const bool are_converted = rnn_types(network->problem)->iter != network->state.dtype;
    for (int64_t i = 0; i < network->n.sic; i++)
        states[i] = loosen(network, are_converted ? noisy_round(&network->state,
                                                                before_storing(network, states[i]))
                                                  : states[i]);
}

static void run_step(const struct network *network, struct layer *layer, int64_t step) {
    const struct summing *summing = &network->summing;
    const enum rnn_cell cell = network->params->cell;
    const int64_t dhc = network->n.dhc;
    const struct matrix before = layer_step(network, layer->before, step);
    const struct matrix gates = layer_step(network, layer->gates, step);
    const struct matrix inner = layer_step(network, layer->inner, step);
    weights_add_product(summing, before, &layer->state_weights,
                        matrix_columns(gates, 0, layer->state_weights.count));
    if (rnn_is_linear_before_reset(cell)) {
        matrix_clear(inner);
        weights_add_product(summing, before, &layer->inner_weights, inner);
    } else if (rnn_is_gru(cell)) {
        visit(network, layer, step, gru_reset);
        weights_add_product(summing, inner, &layer->inner_weights,
                            matrix_columns(gates, GRU_CANDIDATE * dhc, dhc));
    }
    if (!network->params->has_projection) {
        visit(network, layer, step, finish_cell);
        return;
    }
    visit(network, layer, step, lstm);
    matrix_clear(layer->unrounded);
    weights_add_product(summing, inner, &layer->inner_weights, layer->unrounded);
    visit(network, layer, step, store_states);
}

// The gates of some steps start as the bias plus the product with the input.
static void start_gates(const struct network *network, struct layer *layer, int64_t step,
                        int64_t steps) {
    const int64_t first = step * network->n.batch;
    const struct matrix gates =
        matrix_rows(layer_step(network, layer->gates, step), 0, steps * network->n.batch);
#pragma omp parallel for schedule(static) if (gates.rows * gates.columns >= PARALLEL_THRESHOLD)
    for (int64_t row = 0; row < gates.rows; row++)
        memcpy(matrix_row(gates, row), layer->bias.at, (size_t)gates.columns * sizeof *gates.at);
    weights_add_product(&network->summing, matrix_rows(layer->input, first, gates.rows),
                        &layer->input_weights, gates);
}

bool layer_forward(const struct network *network, struct layer *layer) {
    const int64_t at_once = network_steps_at_once(network);
    visit(network, layer, 0, store_initial_states);
    for (int64_t step = 0; step < network->n.steps; step++) {
        if (step % at_once == 0)
            start_gates(network, layer, step, number_min(at_once, network->n.steps - step));
        run_step(network, layer, step);
        if (network->is_guess && layer->has_wrong_state)
            return false;
    }
    return true;
}
