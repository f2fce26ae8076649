#include "ops/rnn/outputs.h"

#include <string.h>

static struct noisy within(double value, double bound) {
    return (struct noisy){value, bound * bound / (DEVIATIONS * DEVIATIONS)};
}

// A state in the units of an output. Where the output's own rounding is not that of the state, its
// bound is the range of the rounded state. An int8 kernel then takes off the shift in f32.
static struct noisy as_output(const struct network *network, struct noisy state, enum dtype dtype,
                              bool is_summed) {
    const struct storage *storage = &network->state;
    if (storage->dtype != DTYPE_F32 && (is_summed || dtype != storage->dtype)) {
        const double low = storage_round(storage, state.value - noisy_bound(state));
        const double high = storage_round(storage, state.value + noisy_bound(state));
        const double unshifting = dtype == DTYPE_F32 ? 4 * ROUNDOFF * greater(-low, high) : 0;
        // The middle of a boundless range would be NaN, which the judge would then ask for.
        state = low == high || isfinite(low + high)
                    ? within((low + high) / 2, (high - low) / 2 + unshifting)
                    : within(state.value, (double)INFINITY);
    }
    if (dtype != DTYPE_S8 && dtype != DTYPE_U8)
        return state;
    return (struct noisy){state.value * storage->scale + storage->shift,
                          state.variance * storage->scale * storage->scale};
}

// oneDNN adds the codes of two int8 directions, and saturates that sum even on its way to f32.
static struct noisy add_directions(const struct network *network, struct noisy a, struct noisy b) {
    const struct storage *storage = &network->state;
    const struct noisy sum = noisy_add_related(a, b);
    if (network->problem->declared.is_of_plugin || !dtype_is_integer(storage->dtype) ||
        rnn_types(network->problem)->dst != DTYPE_F32)
        return sum;
    const struct dtype_info *type = dtype_info(storage->dtype);
    const double saturated = clamp(sum.value, (type->lowest - 2 * storage->shift) / storage->scale,
                                   (type->highest - 2 * storage->shift) / storage->scale);
    return within(sum.value, noisy_bound(sum) + fabs(saturated - sum.value));
}

void outputs_keep_row(const struct network *network, const struct layer *layer, int64_t row) {
    const bool is_summed = network->params->direction == RNN_SUM;
    const enum dtype dtype = rnn_types(network->problem)->dst;
    const struct noisy *states = layer_row(layer->unrounded, row);
    struct noisy *to = matrix_row(network->results[RNN_DST_LAYER],
                                  network_sequence_row(network, layer->direction, row)) +
                       (is_summed ? 0 : layer->direction * network->n.dic);
    if (!is_summed && dtype == network->state.dtype && !storage_has_codes(&network->state)) {
        memcpy(to, states, (size_t)network->n.dic * sizeof *to);
        return;
    }
    for (int64_t i = 0; i < network->n.dic; i++) {
        const struct noisy state = as_output(network, states[i], dtype, is_summed);
        to[i] = is_summed && layer->direction ? add_directions(network, to[i], state) : state;
    }
}

void outputs_keep_final_states(const struct network *network, const struct layer *layer) {
    const struct rnn_sizes n = network->n;
    const struct tensor *dst = network->tensors[RNN_DST_ITER];
    const int64_t first_row = layer_place(network, layer) * n.batch;
    const struct noisy *last = layer_step(network, layer->unrounded, n.steps - 1).at;
    for (int64_t i = 0; dst && i < n.batch * n.dic; i++)
        matrix_row(network->results[RNN_DST_ITER], first_row)[i] =
            as_output(network, last[i], dst->dtype, false);
    if (network->tensors[RNN_DST_ITER_C])
        memcpy(matrix_row(network->results[RNN_DST_ITER_C], first_row),
               layer_step(network, layer->cells, n.steps).at,
               (size_t)(n.batch * n.dhc) * sizeof *last);
}
