// Recurrent networks: a stack of layers, each of which applies one cell at every step of a
// sequence.
#pragma once

#include "problem/op.h"

enum rnn_cell { RNN_VANILLA, RNN_LSTM, RNN_GRU, RNN_LBR_GRU, RNN_AUGRU, RNN_LBR_AUGRU };
enum rnn_direction { RNN_LEFT_TO_RIGHT, RNN_RIGHT_TO_LEFT, RNN_CONCAT, RNN_SUM };
enum rnn_activation { RNN_RELU, RNN_LOGISTIC, RNN_TANH, RNN_NO_ACTIVATION };
enum rnn_states { RNN_BOTH_STATES, RNN_INITIAL_STATE, RNN_FINAL_STATE, RNN_NO_STATE };

struct rnn_params {
    int configuration; // a row of rnn_configurations
    enum rnn_cell cell;
    enum rnn_direction direction;
    enum rnn_activation activation;
    enum rnn_states states;
    float alpha; // relu's slope below zero
    int has_peephole, has_projection;
    int scales_each_channel, scales_each_projected_channel;
    int skips_nonlinear;
    int has_trivial_strides;
    int overwrites_gradients;
    int layers, steps; // --l and --t, until they are folded into the descriptor
};

static inline const struct rnn_params *rnn_params(const struct problem *problem) {
    return PARAMS_OF(problem, rnn_params);
}

// The data types that a value of --cfg stands for. Gradients are f32, and so are the weights of
// a peephole, and those of a projection unless they are s8.
struct rnn_configuration {
    const char *name;
    enum dtype data; // of src_layer, and of the states between cells
    enum dtype iter; // of src_iter and dst_iter
    enum dtype dst, weights;
    enum dtype bias; // also that of an LSTM's cell state
};

enum { RNN_CONFIGURATION_COUNT = 13 };
extern const struct rnn_configuration rnn_configurations[RNN_CONFIGURATION_COUNT];

static inline const struct rnn_configuration *rnn_types(const struct problem *problem) {
    return &rnn_configurations[rnn_params(problem)->configuration];
}

// The places of the descriptor's sizes in the problem's first shape.
enum rnn_size { RNN_MB, RNN_L, RNN_T, RNN_SIC, RNN_SLC, RNN_DHC, RNN_DIC, RNN_SIZE_COUNT };

struct rnn_sizes {
    int64_t batch, layers, steps, directions, gates, biases;
    int64_t slc, sic, dhc, dic; // channels of the input, the old state, a gate and the new state
};

struct rnn_sizes rnn_sizes(const struct problem *problem);

static inline bool rnn_is_gru(enum rnn_cell cell) {
    return cell >= RNN_GRU;
}

static inline bool rnn_is_linear_before_reset(enum rnn_cell cell) {
    return cell == RNN_LBR_GRU || cell == RNN_LBR_AUGRU;
}

static inline bool rnn_has_attention(enum rnn_cell cell) {
    return cell >= RNN_AUGRU;
}

// In the order of oneDNN's parameters. The port of a gradient is RNN_GRADIENT places further on.
enum rnn_tensor {
    RNN_SRC_LAYER,
    RNN_SRC_ITER,
    RNN_SRC_ITER_C,
    RNN_ATTENTION,
    RNN_WEI_LAYER,
    RNN_WEI_ITER,
    RNN_WEI_PEEPHOLE,
    RNN_WEI_PROJ,
    RNN_BIAS,
    RNN_DST_LAYER,
    RNN_DST_ITER,
    RNN_DST_ITER_C,
    RNN_GRADIENT,
    RNN_PORT_COUNT = 2 * RNN_GRADIENT
};

extern const struct port rnn_ports[RNN_PORT_COUNT + 1];

static inline int rnn_tensor_of(const struct argument *argument) {
    return (int)(argument->port - rnn_ports);
}

// An int8 network takes these when it is created: a code is value * scale + shift.
struct rnn_quantization {
    double scale, shift;
};
struct rnn_quantization rnn_data_quantization(const struct problem *problem);

// Likewise, what a column of these weights was multiplied by. 1 for floats.
double rnn_weights_scale(const struct problem *problem, enum rnn_tensor weights, int64_t column);

// The reference pools the variances of sums with so many terms; see ops/rnn/pooled.h.
enum { RNN_LEAST_POOLED = 100 };

enum rnn_mistake {
    RNN_NO_MISTAKE,
    RNN_GATES_IFOC,
    RNN_GATES_IOFC,
    RNN_GATES_ICFO,
    RNN_GATES_RUO,
    RNN_UPDATE_INVERTED,
    RNN_BIAS_OUTSIDE_RESET,
    RNN_PEEPHOLE_ON_OLD_CELL,
    RNN_ATTENTION_INVERTED,
    RNN_SLOPE_IGNORED,
    RNN_CLAMPED_AT_ZERO,
    RNN_STATE_IGNORED,
    RNN_CELL_STATE_IGNORED,
    RNN_NOT_REVERSED,
    RNN_FIRST_LAYERS_BIAS,
    RNN_FINAL_GRADIENT_IGNORED,
    RNN_GRADIENTS_OVERWRITTEN,
    RNN_GRADIENT_WITHOUT_ATTENTION,
};

// The parts of the op that have files of their own.
extern const struct op_option rnn_options[];
extern const struct syntax rnn_syntax;
extern const struct mistake rnn_mistakes[];
bool rnn_can_make(const struct problem *problem, enum rnn_mistake mistake);
void rnn_choose_data(const struct datagen *datagen);
void rnn_choose_saturating_data(const struct datagen *datagen);
bool rnn_reference(const struct operands *operands, struct references *references);
void rnn_random_case(struct dice *dice);
void rnn_describe(const struct problem *problem, const struct signature *signature,
                  struct description *description);
bool rnn_from_log(struct translation *work);
