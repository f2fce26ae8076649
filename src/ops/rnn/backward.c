// The backward pass of one layer. A kernel may round what the forward pass has saved for it, and
// the gradients of the gates' sums before it multiplies them.
#include <stdlib.h>
#include <string.h>

#include "ops/rnn/network.h"

struct gradients {
    const struct network *network;
    const struct layer *layer;
    // With a row for each step and each row of the batch: of the new state, of the gates' sums, and
    // of the layer's `inner`.
    struct matrix state, gates, inner;
    struct matrix attention; // each channel's term of it
    // With a row for each row of the batch: of the states before the step.
    struct matrix old_state, old_cell;
};

typedef void cell_part(struct gradients *of, int64_t row, int64_t i);

static void visit(struct gradients *of, int64_t step, int64_t channels, cell_part *part) {
    const int64_t batch = of->network->n.batch;
#pragma omp parallel for schedule(static) if (batch * channels >= PARALLEL_THRESHOLD / 4)
    for (int64_t row = step * batch; row < (step + 1) * batch; row++) {
        for (int64_t i = 0; i < channels; i++)
            part(of, row, i);
    }
}

static struct noisy narrowed(const struct gradients *of, struct noisy x) {
    return noisy_maybe_round(&of->network->narrowest, x);
}

static struct noisy saved_gate(const struct gradients *of, int64_t row, int gate, int64_t i) {
    return narrowed(of, matrix_row(of->layer->gates, row)[gate * of->network->n.dhc + i]);
}

// From the gradient of a gate, sets that of its sum, and returns it before it is rounded.
static struct noisy pass_gate(struct gradients *of, int64_t row, int gate, int64_t i,
                              const struct function *function, struct noisy gradient) {
    const struct noisy sum =
        noisy_multiply(gradient, noisy_slope(function, saved_gate(of, row, gate, i)));
    matrix_row(of->gates, row)[gate * of->network->n.dhc + i] = narrowed(of, sum);
    return sum;
}

static struct noisy *old_state(const struct gradients *of, int64_t row, int64_t i) {
    return &matrix_row(of->old_state, row % of->network->n.batch)[i];
}

// The new state has gone both to the layer above and to the next step.
static void join(struct gradients *of, int64_t row, int64_t i) {
    struct noisy *state = &matrix_row(of->state, row)[i];
    const bool carries = rnn_is_gru(of->network->params->cell);
    *state = (carries ? noisy_add_related : noisy_add)(*state, *old_state(of, row, i));
    if (of->network->params->has_projection)
        *state = narrowed(of, *state);
}

static void vanilla(struct gradients *of, int64_t row, int64_t i) {
    pass_gate(of, row, 0, i, &of->network->activation, matrix_row(of->state, row)[i]);
}

static struct noisy through_peephole(const struct gradients *of, int which, int64_t i,
                                     struct noisy cell, struct noisy gate) {
    const struct noisy weight = matrix_row(of->layer->peephole, which)[i];
    return of->network->params->has_peephole ? noisy_add_related(cell, noisy_multiply(gate, weight))
                                             : cell;
}

static void lstm(struct gradients *of, int64_t row, int64_t i) {
    const struct network *network = of->network;
    const struct function *logistic = &network->logistic;
    const struct noisy state =
        matrix_row(network->params->has_projection ? of->inner : of->state, row)[i];
    const struct noisy old = matrix_row(of->layer->cells, row)[i];
    const struct noisy squashed =
        noisy_activate(&network->tanh, matrix_row(of->layer->cells, row + network->n.batch)[i]);
    struct noisy *carried = &matrix_row(of->old_cell, row % network->n.batch)[i];

    const struct noisy output =
        pass_gate(of, row, LSTM_OUTPUT, i, logistic, noisy_multiply(state, squashed));
    const struct noisy opened = noisy_multiply(state, saved_gate(of, row, LSTM_OUTPUT, i));
    const struct noisy direct = noisy_multiply(opened, noisy_slope(&network->tanh, squashed));
    const struct noisy cell =
        noisy_add_related(*carried, through_peephole(of, 2, i, direct, output));

    const struct noisy forget =
        pass_gate(of, row, LSTM_FORGET, i, logistic, noisy_multiply(cell, old));
    const struct noisy input =
        pass_gate(of, row, LSTM_INPUT, i, logistic,
                  noisy_multiply(cell, saved_gate(of, row, LSTM_CANDIDATE, i)));
    pass_gate(of, row, LSTM_CANDIDATE, i, &network->tanh,
              noisy_multiply(cell, saved_gate(of, row, LSTM_INPUT, i)));
    *carried = noisy_multiply(cell, saved_gate(of, row, LSTM_FORGET, i));
    *carried = through_peephole(of, 0, i, through_peephole(of, 1, i, *carried, forget), input);
}

static void gru_update(struct gradients *of, int64_t row, int64_t i) {
    const struct network *network = of->network;
    const struct noisy state = matrix_row(of->state, row)[i];
    const struct noisy gate = saved_gate(of, row, GRU_UPDATE, i);
    const struct noisy gap = noisy_subtract(matrix_row(of->layer->before, row)[i],
                                            saved_gate(of, row, GRU_CANDIDATE, i));
    struct noisy of_update = noisy_multiply(state, gap);
    struct noisy update = gate;
    if (rnn_has_attention(network->params->cell)) {
        const struct noisy factor = network_attention_factor(network, row);
        struct noisy term = noisy_multiply(of_update, (struct noisy){-gate.value, gate.variance});
        if (network->mistake == RNN_GRADIENT_WITHOUT_ATTENTION)
            term = noisy_multiply(term, noisy_slope(&network->logistic, gate));
        else
            update = noisy_multiply(gate, factor);
        matrix_row(of->attention, row)[i] = term;
        of_update = noisy_multiply(of_update, factor);
    }
    pass_gate(of, row, GRU_UPDATE, i, &network->logistic, of_update);
    const struct noisy candidate = pass_gate(of, row, GRU_CANDIDATE, i, &network->tanh,
                                             noisy_multiply(state, noisy_complement(update)));
    *old_state(of, row, i) = noisy_multiply(state, update);
    if (!rnn_is_linear_before_reset(network->params->cell))
        return;
    pass_gate(of, row, GRU_RESET, i, &network->logistic,
              noisy_multiply(candidate, narrowed(of, matrix_row(of->layer->inner, row)[i])));
    matrix_row(of->inner, row)[i] =
        narrowed(of, noisy_multiply(candidate, saved_gate(of, row, GRU_RESET, i)));
}

static void gru_reset(struct gradients *of, int64_t row, int64_t i) {
    const struct noisy inner = matrix_row(of->inner, row)[i];
    const struct noisy old = matrix_row(of->layer->before, row)[i];
    const struct noisy reset = saved_gate(of, row, GRU_RESET, i);
    pass_gate(of, row, GRU_RESET, i, &of->network->logistic, noisy_multiply(inner, old));
    *old_state(of, row, i) = noisy_add(*old_state(of, row, i), noisy_multiply(inner, reset));
    // A kernel computes the reset state again, from the gate that it has saved.
    matrix_row(of->layer->inner, row)[i] = narrowed(of, noisy_multiply(reset, old));
}

static void run_step(struct gradients *of, int64_t step) {
    const struct network *network = of->network;
    const struct summing *summing = &network->summing;
    const enum rnn_cell cell = network->params->cell;
    const struct rnn_sizes n = network->n;
    const struct factor inner_weights = factor_transposed(of->layer->inner_weights);
    const struct matrix gates = layer_step(network, of->gates, step);
    const struct matrix inner = layer_step(network, of->inner, step);
    const struct matrix old = matrix_columns(of->old_state, 0, n.sic);
    visit(of, step, n.dic, join);
    memset(old.at, 0, (size_t)(old.rows * old.stride) * sizeof *old.at);
    if (network->params->has_projection)
        matrix_add_product(summing, layer_step(network, of->state, step), inner_weights, inner);
    visit(of, step, n.dhc, rnn_is_gru(cell) ? gru_update : cell == RNN_LSTM ? lstm : vanilla);
    if (rnn_is_linear_before_reset(cell)) {
        matrix_add_product(summing, inner, inner_weights, old);
    } else if (rnn_is_gru(cell)) {
        matrix_add_product(summing, matrix_columns(gates, GRU_CANDIDATE * n.dhc, n.dhc),
                           inner_weights, inner);
        visit(of, step, n.dhc, gru_reset);
    }
    matrix_add_product(summing, matrix_columns(gates, 0, of->layer->state_weights.columns),
                       factor_transposed(of->layer->state_weights), old);
}

// The layer's part of a result, as a matrix with so many rows.
static struct matrix result_of(const struct gradients *of, enum rnn_tensor tensor, int64_t rows) {
    const struct network *network = of->network;
    const struct matrix whole = network->results[RNN_GRADIENT + tensor];
    const int64_t count = whole.rows * whole.columns / network->n.layers / network->n.directions;
    return (struct matrix){whole.at + layer_place(network, of->layer) * count, rows, count / rows,
                           count / rows};
}

static struct matrix ones(int64_t rows) {
    const struct matrix column = matrix_new(rows, 1);
    for (int64_t row = 0; row < rows; row++)
        column.at[row].value = 1;
    return column;
}

static void add_rows(const struct gradients *of, struct matrix terms, struct matrix sum) {
    const struct matrix column = ones(terms.rows);
    matrix_add_outer_products(&of->network->summing, column, terms, sum);
    free(column.at);
}

static void sum_peepholes(const struct gradients *of) {
    static const int gates[] = {LSTM_INPUT, LSTM_FORGET, LSTM_OUTPUT};
    const struct rnn_sizes n = of->network->n;
    const struct matrix terms = matrix_new(of->gates.rows, n.dhc);
    for (int which = 0; which < COUNT_OF(gates); which++) {
        for (int64_t row = 0; row < terms.rows; row++) {
            const struct noisy *cells =
                matrix_row(of->layer->cells, gates[which] == LSTM_OUTPUT ? row + n.batch : row);
            for (int64_t i = 0; i < n.dhc; i++)
                matrix_row(terms, row)[i] =
                    noisy_multiply(cells[i], matrix_row(of->gates, row)[gates[which] * n.dhc + i]);
        }
        add_rows(of, terms, matrix_rows(result_of(of, RNN_WEI_PEEPHOLE, 3), which, 1));
    }
    free(terms.at);
}

static void sum_attention(const struct gradients *of) {
    const struct summing *summing = &of->network->summing;
    const struct matrix column = ones(of->attention.columns);
    struct factor factor = factor_of(summing, column);
    matrix_add_product(summing, of->attention, factor,
                       of->network->results[RNN_GRADIENT + RNN_ATTENTION]);
    factor_free(&factor);
    free(column.at);
}

static void sum_parameters(const struct gradients *of) {
    const struct rnn_params *params = of->network->params;
    const struct summing *summing = &of->network->summing;
    const struct layer *layer = of->layer;
    const struct rnn_sizes n = of->network->n;
    const int64_t outer = layer->state_weights.columns;
    const struct matrix recurrent = result_of(of, RNN_WEI_ITER, n.sic);
    const struct matrix bias = result_of(of, RNN_BIAS, 1);
    matrix_add_outer_products(summing, layer->input, of->gates,
                              result_of(of, RNN_WEI_LAYER, n.slc));
    matrix_add_outer_products(summing, layer->before, matrix_columns(of->gates, 0, outer),
                              matrix_columns(recurrent, 0, outer));
    add_rows(of, of->gates, matrix_columns(bias, 0, of->gates.columns));
    if (rnn_is_linear_before_reset(params->cell)) {
        matrix_add_outer_products(summing, layer->before, of->inner,
                                  matrix_columns(recurrent, outer, n.dhc));
        add_rows(of, of->inner, matrix_columns(bias, GRU_SECOND_BIAS * n.dhc, n.dhc));
    } else if (rnn_is_gru(params->cell)) {
        matrix_add_outer_products(summing, layer->inner, matrix_columns(of->gates, outer, n.dhc),
                                  matrix_columns(recurrent, outer, n.dhc));
    }
    if (params->has_projection)
        matrix_add_outer_products(summing, layer->inner, of->state,
                                  result_of(of, RNN_WEI_PROJ, n.dhc));
    if (params->has_peephole)
        sum_peepholes(of);
    if (rnn_has_attention(params->cell))
        sum_attention(of);
}

static void keep_initial(const struct gradients *of, enum rnn_tensor tensor, struct matrix from) {
    if (!of->network->tensors[tensor])
        return;
    const struct matrix to = result_of(of, tensor, from.rows);
    for (int64_t row = 0; row < to.rows; row++)
        memcpy(matrix_row(to, row), matrix_row(from, row), (size_t)to.columns * sizeof *to.at);
}

struct matrix layer_backward(const struct network *network, const struct layer *layer,
                             struct matrix gradient) {
    const struct rnn_sizes n = network->n;
    const int64_t rows = gradient.rows;
    const int64_t first_row = layer_place(network, layer) * n.batch;
    struct gradients of = {
        .network = network,
        .layer = layer,
        .state = gradient,
        .gates = matrix_new(rows, layer->gates.columns),
        .inner = matrix_new(rows, layer->inner.columns),
        .attention = matrix_new(rows, rnn_has_attention(network->params->cell) ? n.dhc : 0),
        .old_state = matrix_new(n.batch, n.sic > n.dic ? n.sic : n.dic),
        .old_cell = matrix_new(n.batch, layer->cells.columns),
    };
    if (network->mistake != RNN_FINAL_GRADIENT_IGNORED) {
        network_load(network, RNN_GRADIENT + RNN_DST_ITER, first_row,
                     matrix_columns(of.old_state, 0, n.dic));
        network_load(network, RNN_GRADIENT + RNN_DST_ITER_C, first_row, of.old_cell);
    }
    for (int64_t step = n.steps - 1; step >= 0; step--)
        run_step(&of, step);
    sum_parameters(&of);
    keep_initial(&of, RNN_SRC_ITER, of.old_state);
    keep_initial(&of, RNN_SRC_ITER_C, of.old_cell);

    const struct matrix input = matrix_new(rows, n.slc);
    matrix_add_product(&network->summing, of.gates, factor_transposed(layer->input_weights), input);
    const struct matrix owned[] = {of.gates, of.inner, of.attention, of.old_state, of.old_cell};
    for (int i = 0; i < COUNT_OF(owned); i++)
        free(owned[i].at);
    return input;
}
