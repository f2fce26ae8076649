// The backward pass of one layer. A kernel may round what the forward pass has saved for it, and
// the gradients of the gates' sums before it multiplies them.
#include <string.h>

#include "base/independent.h"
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

// Computes one row.
typedef void cell_part(const struct gradients *of, int64_t row);

static void visit(const struct gradients *of, int64_t step, cell_part *part) {
    const int64_t batch = of->network->n.batch;
#pragma omp parallel for schedule(static) if (batch * of->network->n.dhc >= PARALLEL_THRESHOLD / 4)
    for (int64_t row = step * batch; row < (step + 1) * batch; row++)
        part(of, row);
}

// One row of what a cell reads and writes. Loops keep it by value, where no store can change it.
struct cell {
    struct storage narrowest;
    double correlation; // between the errors of a saved gate at different steps
    int64_t dhc;
    const struct noisy *saved;                          // the gates of the forward pass
    struct noisy *gates;                                // the gradients of their sums
    struct noisy *state, *inner, *old_state, *old_cell; // as in struct gradients
};

static inline struct cell cell_at(const struct gradients *of, int64_t row) {
    const struct network *network = of->network;
    return (struct cell){network->narrowest,
                         network->summing.repeats_roundings,
                         network->n.dhc,
                         matrix_row(of->layer->gates, row),
                         matrix_row(of->gates, row),
                         matrix_row(of->state, row),
                         matrix_row(of->inner, row),
                         matrix_row(of->old_state, row % network->n.batch),
                         matrix_row(of->old_cell, row % network->n.batch)};
}

static inline struct noisy narrowed(const struct cell *cell, struct noisy x) {
    return noisy_maybe_round(&cell->narrowest, x);
}

static inline struct noisy saved_gate(const struct cell *cell, int gate, int64_t i) {
    return narrowed(cell, cell->saved[gate * cell->dhc + i]);
}

// A gradient goes back one step through a gate.
static inline struct noisy carry(const struct cell *cell, struct noisy gradient,
                                 struct noisy gate) {
    struct noisy product = noisy_multiply(gradient, gate);
    product.variance +=
        2 * cell->correlation * fabs(product.value) * sqrt(gradient.variance * gate.variance);
    return product;
}

typedef struct noisy slope_function(struct noisy y);

// From the gradient of a gate, sets that of its sum, and returns it before it is rounded.
static inline __attribute__((always_inline)) struct noisy pass_gate(const struct cell *cell,
                                                                    int gate, int64_t i,
                                                                    slope_function *slope,
                                                                    struct noisy gradient) {
    const struct noisy sum = noisy_multiply(gradient, slope(saved_gate(cell, gate, i)));
    cell->gates[gate * cell->dhc + i] = narrowed(cell, sum);
    return sum;
}

// The new state has gone both to the layer above and to the next step.
VECTORIZED static void join(const struct gradients *of, int64_t row) {
    const struct cell cell = cell_at(of, row);
    const int64_t dic = of->network->n.dic;
    const bool carries = rnn_is_gru(of->network->params->cell);
    for (int64_t i = 0; i < dic; i++)
        cell.state[i] = carries ? noisy_add_related(cell.state[i], cell.old_state[i])
                                : noisy_add(cell.state[i], cell.old_state[i]);
    for (int64_t i = 0; of->network->params->has_projection && i < dic; i++)
        cell.state[i] = narrowed(&cell, cell.state[i]);
    memset(cell.inner, 0, (size_t)of->inner.columns * sizeof *cell.inner);
    memset(cell.old_state, 0, (size_t)of->old_state.columns * sizeof *cell.old_state);
}

static void vanilla(const struct gradients *of, int64_t row) {
    const struct cell cell = cell_at(of, row);
    for (int64_t i = 0; i < cell.dhc; i++) {
        const struct noisy slope = noisy_slope(&of->network->activation, saved_gate(&cell, 0, i));
        cell.gates[i] = narrowed(&cell, noisy_multiply(cell.state[i], slope));
    }
}

// `weights` is NULL without peepholes.
static inline struct noisy through_peephole(const struct noisy *weights, int64_t i,
                                            struct noisy cell, struct noisy gate) {
    return weights ? noisy_add_related(cell, noisy_multiply(gate, weights[i])) : cell;
}

// The place of the output gate's gradient comes with tanh of the new cell state.
static inline __attribute__((always_inline)) void lstm_channel(const struct cell *at, int64_t i,
                                                               struct noisy state, struct noisy old,
                                                               const struct noisy *peepholes) {
    const struct noisy squashed = at->gates[LSTM_OUTPUT * at->dhc + i];
    const struct noisy output =
        pass_gate(at, LSTM_OUTPUT, i, noisy_logistic_slope, noisy_multiply(state, squashed));
    const struct noisy opened = noisy_multiply(state, saved_gate(at, LSTM_OUTPUT, i));
    const struct noisy direct = noisy_multiply(opened, noisy_tanh_slope(squashed));
    const struct noisy cell = noisy_add_related(
        at->old_cell[i], through_peephole(peepholes, 2 * at->dhc + i, direct, output));

    const struct noisy forget =
        pass_gate(at, LSTM_FORGET, i, noisy_logistic_slope, noisy_multiply(cell, old));
    const struct noisy input = pass_gate(at, LSTM_INPUT, i, noisy_logistic_slope,
                                         noisy_multiply(cell, saved_gate(at, LSTM_CANDIDATE, i)));
    pass_gate(at, LSTM_CANDIDATE, i, noisy_tanh_slope,
              noisy_multiply(cell, saved_gate(at, LSTM_INPUT, i)));
    const struct noisy carried = carry(at, cell, saved_gate(at, LSTM_FORGET, i));
    at->old_cell[i] = through_peephole(
        peepholes, i, through_peephole(peepholes, at->dhc + i, carried, forget), input);
}

VECTORIZED static void lstm(const struct gradients *of, int64_t row) {
    const struct network *network = of->network;
    const struct cell cell = cell_at(of, row);
    const struct noisy *states = network->params->has_projection ? cell.inner : cell.state;
    const struct noisy *old = matrix_row(of->layer->cells, row);
    struct noisy *squashed = cell.gates + LSTM_OUTPUT * cell.dhc;
    memcpy(squashed, matrix_row(of->layer->cells, row + network->n.batch),
           (size_t)cell.dhc * sizeof *squashed);
    network_activate(network, &network->tanh, squashed, cell.dhc);
    if (network->params->has_peephole) {
        for (int64_t i = 0; i < cell.dhc; i++)
            lstm_channel(&cell, i, states[i], old[i], of->layer->peephole.at);
        return;
    }
    INDEPENDENT
    for (int64_t i = 0; i < cell.dhc; i++)
        lstm_channel(&cell, i, states[i], old[i], NULL);
}

// `of_update` is the gradient of the update gate, and `update` what that gate comes to.
static inline __attribute__((always_inline)) void gru_channel(const struct cell *cell, int64_t i,
                                                              struct noisy update,
                                                              struct noisy of_update,
                                                              struct noisy *candidate) {
    const struct noisy state = cell->state[i];
    pass_gate(cell, GRU_UPDATE, i, noisy_logistic_slope, of_update);
    *candidate = pass_gate(cell, GRU_CANDIDATE, i, noisy_tanh_slope,
                           noisy_multiply(state, noisy_complement(update)));
    cell->old_state[i] = carry(cell, state, update);
}

static inline struct noisy gradient_of_update(const struct cell *cell, int64_t i,
                                              struct noisy old) {
    return noisy_multiply(cell->state[i], noisy_subtract(old, saved_gate(cell, GRU_CANDIDATE, i)));
}

static void attend(const struct gradients *of, int64_t row, struct noisy *candidates) {
    const struct cell cell = cell_at(of, row);
    const struct noisy factor = network_attention_factor(of->network, row);
    const bool is_left_out = of->network->mistake == RNN_GRADIENT_WITHOUT_ATTENTION;
    for (int64_t i = 0; i < cell.dhc; i++) {
        const struct noisy gate = saved_gate(&cell, GRU_UPDATE, i);
        const struct noisy of_update =
            gradient_of_update(&cell, i, matrix_row(of->layer->before, row)[i]);
        const struct noisy term =
            noisy_multiply(of_update, (struct noisy){-gate.value, gate.variance});
        matrix_row(of->attention, row)[i] =
            is_left_out ? noisy_multiply(term, noisy_logistic_slope(gate)) : term;
        gru_channel(&cell, i, is_left_out ? gate : noisy_multiply(gate, factor),
                    noisy_multiply(of_update, factor), &candidates[i]);
    }
}

// Until the reset gate has its gradient, its place holds that of the candidate's sum, unrounded.
VECTORIZED static void gru_update(const struct gradients *of, int64_t row) {
    const struct cell cell = cell_at(of, row);
    const struct noisy *old = matrix_row(of->layer->before, row);
    const struct noisy *inner = matrix_row(of->layer->inner, row);
    struct noisy *candidates = cell.gates + GRU_RESET * cell.dhc;
    if (rnn_has_attention(of->network->params->cell)) {
        attend(of, row, candidates);
    } else {
        INDEPENDENT
        for (int64_t i = 0; i < cell.dhc; i++)
            gru_channel(&cell, i, saved_gate(&cell, GRU_UPDATE, i),
                        gradient_of_update(&cell, i, old[i]), &candidates[i]);
    }
    if (!rnn_is_linear_before_reset(of->network->params->cell))
        return;
    INDEPENDENT
    for (int64_t i = 0; i < cell.dhc; i++) {
        const struct noisy candidate = candidates[i];
        pass_gate(&cell, GRU_RESET, i, noisy_logistic_slope,
                  noisy_multiply(candidate, narrowed(&cell, inner[i])));
        cell.inner[i] = narrowed(&cell, noisy_multiply(candidate, saved_gate(&cell, GRU_RESET, i)));
    }
}

VECTORIZED static void gru_reset(const struct gradients *of, int64_t row) {
    const struct cell cell = cell_at(of, row);
    const struct noisy *old = matrix_row(of->layer->before, row);
    struct noisy *reset_states = matrix_row(of->layer->inner, row);
    INDEPENDENT
    for (int64_t i = 0; i < cell.dhc; i++) {
        const struct noisy reset = saved_gate(&cell, GRU_RESET, i);
        pass_gate(&cell, GRU_RESET, i, noisy_logistic_slope, noisy_multiply(cell.inner[i], old[i]));
        cell.old_state[i] = noisy_add(cell.old_state[i], noisy_multiply(cell.inner[i], reset));
        // A kernel computes the reset state again, from the gate that it has saved.
        reset_states[i] = narrowed(&cell, noisy_multiply(reset, old[i]));
    }
}

static void start_cell(const struct gradients *of, int64_t row) {
    const enum rnn_cell cell = of->network->params->cell;
    join(of, row);
    (rnn_is_gru(cell) ? gru_update : cell == RNN_LSTM ? lstm : vanilla)(of, row);
}

static void run_step(const struct gradients *of, int64_t step) {
    const struct network *network = of->network;
    const struct summing *summing = &network->summing;
    const enum rnn_cell cell = network->params->cell;
    const struct rnn_sizes n = network->n;
    const struct weights *inner_weights = &of->layer->inner_weights;
    const struct matrix gates = layer_step(network, of->gates, step);
    const struct matrix inner = layer_step(network, of->inner, step);
    const struct matrix old = matrix_columns(of->old_state, 0, n.sic);
    if (network->params->has_projection) {
        visit(of, step, join);
        weights_add_product(summing, layer_step(network, of->state, step), inner_weights, inner);
    }
    visit(of, step, network->params->has_projection ? lstm : start_cell);
    if (rnn_is_linear_before_reset(cell)) {
        weights_add_product(summing, inner, inner_weights, old);
    } else if (rnn_is_gru(cell)) {
        weights_add_product(summing, matrix_columns(gates, GRU_CANDIDATE * n.dhc, n.dhc),
                            inner_weights, inner);
        visit(of, step, gru_reset);
    }
    weights_add_product(summing, matrix_columns(gates, 0, of->layer->state_weights.depth),
                        &of->layer->state_weights, old);
}

// The layer's part of a result, as a matrix with so many rows.
static struct matrix result_of(const struct gradients *of, enum rnn_tensor tensor, int64_t rows) {
    const struct network *network = of->network;
    const struct matrix whole = network->results[RNN_GRADIENT + tensor];
    const int64_t count = whole.rows * whole.columns / network->n.layers / network->n.directions;
    return (struct matrix){whole.at + layer_place(network, of->layer) * count, rows, count / rows,
                           count / rows};
}

static struct factor right_factor(const struct gradients *of, struct matrix matrix) {
    return factor_of_columns(&of->network->summing, matrix, FACTOR_RIGHT);
}

// Adds up the rows of the matrix that `terms` was made of.
static void add_rows(const struct gradients *of, struct factor terms, struct matrix sum) {
    const struct summing *summing = &of->network->summing;
    const struct matrix ones = matrix_new(terms.depth, 1);
    for (int64_t row = 0; row < ones.rows; row++)
        ones.at[row].value = 1;
    struct product product =
        product_over_steps(summing, factor_of_columns(summing, ones, FACTOR_LEFT), terms);
    product_add(&product, sum);
    factor_free(&product.left);
    bulk_free(ones.at);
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
        struct factor factor = right_factor(of, terms);
        add_rows(of, factor, matrix_rows(result_of(of, RNN_WEI_PEEPHOLE, 3), which, 1));
        factor_free(&factor);
    }
    bulk_free(terms.at);
}

static void sum_attention(const struct gradients *of) {
    const struct summing *summing = &of->network->summing;
    struct factor ones = factor_new_exact(1, of->attention.columns);
    for (int64_t i = 0; i < ones.depth; i++)
        ones.values[factor_index(&ones, 0, i)] = 1;
    factor_finish_exact(summing, &ones);
    matrix_add_product(summing, of->attention, ones,
                       of->network->results[RNN_GRADIENT + RNN_ATTENTION]);
    factor_free(&ones);
}

// The weights from `first_column` on have been multiplied by `input`.
static void keep_product(const struct gradients *of, enum rnn_tensor tensor, int64_t first_column,
                         struct matrix input, struct factor right, bool shares_right) {
    const struct summing *summing = &of->network->summing;
    const struct factor left = factor_of_columns(summing, input, FACTOR_LEFT);
    weight_gradients_set(of->network->weight_gradients[tensor], layer_place(of->network, of->layer),
                         (struct gradient_part){product_over_steps(summing, left, right),
                                                first_column, shares_right});
}

static void sum_parameters(const struct gradients *of) {
    const struct rnn_params *params = of->network->params;
    const struct layer *layer = of->layer;
    const struct rnn_sizes n = of->network->n;
    const int64_t outer = (n.gates - rnn_is_gru(params->cell)) * n.dhc;
    const struct matrix bias = result_of(of, RNN_BIAS, 1);
    struct factor gates = right_factor(of, of->gates);
    add_rows(of, gates, matrix_columns(bias, 0, gates.count));
    keep_product(of, RNN_WEI_LAYER, 0, layer->input, gates, false);
    gates.count = outer;
    keep_product(of, RNN_WEI_ITER, 0, layer->before, gates, true);
    if (rnn_is_linear_before_reset(params->cell)) {
        const struct factor inner = right_factor(of, of->inner);
        add_rows(of, inner, matrix_columns(bias, GRU_SECOND_BIAS * n.dhc, n.dhc));
        keep_product(of, RNN_WEI_ITER, outer, layer->before, inner, false);
    } else if (rnn_is_gru(params->cell)) {
        keep_product(of, RNN_WEI_ITER, outer, layer->inner,
                     right_factor(of, matrix_columns(of->gates, outer, n.dhc)), false);
    }
    if (params->has_projection)
        keep_product(of, RNN_WEI_PROJ, 0, layer->inner, right_factor(of, of->state), false);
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

struct matrix layer_backward(const struct network *network, struct layer *layer,
                             struct matrix gradient) {
    const struct rnn_sizes n = network->n;
    const int64_t rows = gradient.rows;
    const int64_t first_row = layer_place(network, layer) * n.batch;
    struct gradients of = {
        .network = network,
        .layer = layer,
        .state = gradient,
        // A step's gradients take the place of the next step's gates, which are done with.
        .gates = matrix_rows(layer->gates, n.batch, rows),
        .inner = matrix_new_unset(rows, layer->inner.columns),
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
    keep_initial(&of, RNN_SRC_ITER, of.old_state);
    keep_initial(&of, RNN_SRC_ITER_C, of.old_cell);
    const struct matrix input = matrix_new(rows, n.slc);
    weights_add_product(&network->summing, of.gates, &layer->input_weights, input);
    layer_free_weights(layer);
    sum_parameters(&of);
    const struct matrix owned[] = {of.inner, of.attention, of.old_state, of.old_cell};
    for (int i = 0; i < COUNT_OF(owned); i++)
        bulk_free(owned[i].at);
    return input;
}
