// An RNN as its reference runs it: one layer of one direction at a time.
#pragma once

#include "ops/rnn/rnn.h"
#include "ops/rnn/weight_gradients.h"
#include "ops/rnn/weights.h"
#include "ref/operands.h"

// The places of gates in weights and bias.
enum { LSTM_INPUT, LSTM_FORGET, LSTM_CANDIDATE, LSTM_OUTPUT };
enum { GRU_UPDATE, GRU_RESET, GRU_CANDIDATE, GRU_SECOND_BIAS };

struct network {
    const struct problem *problem;
    const struct rnn_params *params;
    struct rnn_sizes n;
    enum rnn_mistake mistake;
    const struct tensor *tensors[RNN_PORT_COUNT]; // NULL for those that the case lacks
    bool has_results;                             // dst_layer holds what the kernel wrote
    bool is_guess; // a diagnosis's guess is given up at the first state that is not the kernel's

    struct summing summing;
    struct storage state;     // to which the kernel must round a state
    struct storage narrowest; // to which it may round what it multiplies or saves
    struct storage cell;      // to which it may round an LSTM's cell state
    struct storage gate;      // to which it may round a gate within the forward pass
    struct function activation, logistic, tanh;

    // The outputs, with all but their last axis as rows. The gradients of weights are apart.
    struct matrix results[RNN_PORT_COUNT];
    struct weight_gradients *weight_gradients[RNN_GRADIENT];
};

// Its matrices have a row for each step and each row of the batch, in the order of computing. One
// that nothing reads later has only a few steps, whose places the next ones take.
struct layer {
    int64_t index, direction;
    struct weights input_weights, state_weights;
    struct weights
        inner_weights; // of a GRU's candidate, which state_weights lacks, or a projection
    struct matrix bias, peephole;

    struct matrix input;         // which the layer does not own
    struct matrix before, after; // the state, as the kernel keeps it; one array, a step apart
    struct matrix unrounded;     // `after`, before it is rounded
    struct matrix cells;         // with one more step, for the initial ones
    struct matrix gates;         // with one more step, for their gradients
    // The reset state of a GRU, the state's term in an LBR candidate, or what an LSTM projects.
    struct matrix inner;

    _Atomic bool has_wrong_state; // in dst_layer
};

// The place of a layer in the tensors that have one part for each layer and direction.
static inline int64_t layer_place(const struct network *network, const struct layer *layer) {
    return layer->index * network->n.directions + layer->direction;
}

// The rows of a layer's matrix that belong to one step.
static inline struct matrix layer_step(const struct network *network, struct matrix matrix,
                                       int64_t step) {
    return matrix_rows(matrix, step * network->n.batch % matrix.rows, network->n.batch);
}

static inline struct noisy *layer_row(struct matrix matrix, int64_t row) {
    return matrix_row(matrix, row % matrix.rows);
}

// How many steps have their products with the input weights taken at once.
int64_t network_steps_at_once(const struct network *network);

// The row of src_layer or dst_layer that a direction takes as its `row`.
int64_t network_sequence_row(const struct network *network, int64_t direction, int64_t row);

// Reads consecutive elements of a tensor, as real values.
void network_load_row(const struct network *network, int tensor, int64_t start, int64_t count,
                      struct noisy *to);

// The same for whole rows. The matrix stays as it is if the case lacks the tensor.
void network_load(const struct network *network, int tensor, int64_t first_row,
                  struct matrix matrix);

static inline void network_activate(const struct network *network, const struct function *function,
                                    struct noisy *x, int64_t count) {
    noisy_activate(function, network->problem->settings.reference, x, count);
}

// What scales an AUGRU's update gate in this row.
struct noisy network_attention_factor(const struct network *network, int64_t row);

// Reads a layer's parameters and its initial states, and makes room for the rest.
struct layer layer_new(const struct network *network, int64_t index, int64_t direction,
                       struct matrix input);

// A backward pass multiplies by the transposed weights.
void layer_load_weights(const struct network *network, struct layer *layer, bool is_transposed);
void layer_free_weights(struct layer *layer);
void layer_free(struct layer *layer);

// False if a guess is given up.
bool layer_forward(const struct network *network, struct layer *layer);

// From the gradient of the layer's states, adds those of its parameters and its initial states to
// the results. Returns that of its input, which the caller frees. It spoils the layer's gates.
struct matrix layer_backward(const struct network *network, struct layer *layer,
                             struct matrix gradient);
