// Bugs of recurrent networks. Each changes what the real primitive reads, in a way that has the
// effect of the bug. Those named rnn-gradient-* leave the forward pass right.
#include <stdlib.h>
#include <string.h>

#include "wrapper.h"

static void replace(struct call *call, int argument, void (*change)(struct values *)) {
    struct values values = wrapper_read(call, wrapper_memory(call, argument));
    if (values.count) {
        change(&values);
        wrapper_replace(call, argument, &values);
    }
    free(values.at);
}

static void overwrite(struct call *call, int argument, void (*change)(struct values *)) {
    struct values values = wrapper_read(call, wrapper_memory(call, argument));
    change(&values);
    wrapper_write(call, wrapper_memory(call, argument), &values);
    free(values.at);
}

static void misread(const struct bug *bug, struct call *call) {
    replace(call, bug->argument, bug->change);
    replace(call, bug->variant, bug->change);
    wrapper_execute(call);
}

static void misread_gates(const struct bug *bug, struct call *call) {
    replace(call, DNNL_ARG_WEIGHTS_LAYER, bug->change);
    replace(call, DNNL_ARG_WEIGHTS_ITER, bug->change);
    replace(call, DNNL_ARG_BIAS, bug->change);
    wrapper_execute(call);
}

static void spoil_before(const struct bug *bug, struct call *call) {
    overwrite(call, bug->argument, bug->change);
    wrapper_execute(call);
}

static void spoil_after(const struct bug *bug, struct call *call) {
    wrapper_execute(call);
    overwrite(call, bug->argument, bug->change);
}

// Weights and bias both end in the gate and the channel.
static int64_t channels_of(const struct values *values) {
    return values->dims[values->rank - 1];
}

static int64_t gate_of(const struct values *values, int64_t index) {
    return index / channels_of(values) % values->dims[values->rank - 2];
}

static void swap(float *a, float *b) {
    const float old = *a;
    *a = *b;
    *b = old;
}

static void swap_with_next_gate(struct values *values, int gate) {
    for (int64_t i = 0; i < values->count; i++) {
        if (gate_of(values, i) == gate)
            swap(&values->at[i], &values->at[i + channels_of(values)]);
    }
}

static void swap_first_gates(struct values *values) {
    swap_with_next_gate(values, 0);
}

static void swap_last_gates(struct values *values) {
    swap_with_next_gate(values, 2);
}

static void negate_first_gate(struct values *values) {
    for (int64_t i = 0; i < values->count; i++)
        values->at[i] *= gate_of(values, i) == 0 ? -1 : 1;
}

static void merge_last_biases(struct values *values) {
    for (int64_t i = 0; i < values->count; i++) {
        if (gate_of(values, i) != 3)
            continue;
        values->at[i - channels_of(values)] += values->at[i];
        values->at[i] = 0;
    }
}

static void complement(struct values *values) {
    for (int64_t i = 0; i < values->count; i++)
        values->at[i] = 1 - values->at[i];
}

static void clear(struct values *values) {
    memset(values->at, 0, (size_t)values->count * sizeof *values->at);
}

// The elements of one layer, or of one step.
static int64_t slice_of(const struct values *values) {
    return values->count / values->dims[0];
}

static void repeat_first_layer(struct values *values) {
    for (int64_t i = 0; i < values->count; i++)
        values->at[i] = values->at[i % slice_of(values)];
}

static void reverse_steps(struct values *values) {
    const int64_t step = slice_of(values);
    for (int64_t i = 0; i < values->dims[0] / 2 * step; i++)
        swap(&values->at[i], &values->at[(values->dims[0] - 1 - i / step) * step + i % step]);
}

static void take_steps_forward(const struct bug *bug, struct call *call) {
    replace(call, DNNL_ARG_SRC_LAYER, reverse_steps);
    spoil_after(bug, call);
}

// The inner layer is the second, so a case needs at least three.
static float *end_of_inner_layer(const struct values *values) {
    return values->at + 2 * slice_of(values);
}

static void lose_inner_term(struct values *values) {
    const int64_t row = values->dims[3] * values->dims[4];
    memset(end_of_inner_layer(values) - row, 0, (size_t)row * sizeof *values->at);
}

static void lose_inner_element(struct values *values) {
    end_of_inner_layer(values)[-1] = 0;
}

static void round_inner_layer(struct values *values) {
    for (float *at = values->at + slice_of(values); at < end_of_inner_layer(values); at++)
        *at = wrapper_to_tf32(*at);
}

static void lose_first_row(struct values *values) {
    memset(values->at, 0, (size_t)channels_of(values) * sizeof *values->at);
}

const struct bug rnn_bugs[] = {
    {"rnn-last-gates-swapped", misread_gates, .change = swap_last_gates},
    {"rnn-first-gates-swapped", misread_gates, .change = swap_first_gates},
    {"rnn-update-inverted", misread_gates, .change = negate_first_gate},
    {"rnn-bias-outside-reset", misread, DNNL_ARG_BIAS, .change = merge_last_biases},
    {"rnn-attention-inverted", misread, DNNL_ARG_AUGRU_ATTENTION, .change = complement},
    {"rnn-state-ignored", misread, DNNL_ARG_SRC_ITER, .change = clear},
    {"rnn-cell-state-ignored", misread, DNNL_ARG_SRC_ITER_C, .change = clear},
    {"rnn-peephole-ignored", misread, DNNL_ARG_WEIGHTS_PEEPHOLE, .change = clear},
    {"rnn-first-layers-bias", misread, DNNL_ARG_BIAS, .change = repeat_first_layer},
    {"rnn-not-reversed", take_steps_forward, DNNL_ARG_DST_LAYER, .change = reverse_steps},
    {"rnn-inner-term-lost", misread, DNNL_ARG_WEIGHTS_ITER, .change = lose_inner_term},
    {"rnn-inner-bias-lost", misread, DNNL_ARG_BIAS, .change = lose_inner_element},
    {"rnn-inner-weights-tf32", misread, DNNL_ARG_WEIGHTS_ITER, .change = round_inner_layer},
    {"rnn-gradient-of-final-state-ignored", misread, DNNL_ARG_DIFF_DST_ITER,
     DNNL_ARG_DIFF_DST_ITER_C, clear},
    {"rnn-gradient-overwritten", spoil_before, DNNL_ARG_DIFF_WEIGHTS_ITER, .change = clear},
    {"rnn-gradient-row-lost", misread, DNNL_ARG_DIFF_DST_LAYER, .change = lose_first_row},
    {"rnn-gradient-inner-term-lost", misread, DNNL_ARG_WEIGHTS_ITER, .change = lose_inner_term},
    {"rnn-gradient-inner-weights-tf32", misread, DNNL_ARG_WEIGHTS_ITER,
     .change = round_inner_layer},
    {"rnn-gradient-inner-bias-lost", spoil_after, DNNL_ARG_DIFF_BIAS, .change = lose_inner_element},
    {0},
};
