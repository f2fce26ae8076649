// Test data for RNNs. All weights are dense, and sized so that gates stay on the steep part of
// their functions while an error fades from step to step.
#include <math.h>

#include "base/vector.h"
#include "data/datagen.h"
#include "ops/rnn/rnn.h"

// Kernels without VNNI add pairs of products in 16 bits, which larger weights would overflow.
enum { LARGEST_WEIGHT = 64 };
#define UNIFORM_PEAK 1.73 // of values that are uniform around zero, over their root mean square
#define SCALE_SPREAD 0.5  // per-channel scales are up to this much above the common one

// The root mean square of weights, such that a sum has `gain` times that of its inputs.
static double weights_rms(const struct problem *problem, enum rnn_tensor tensor) {
    const struct rnn_params *params = rnn_params(problem);
    const struct rnn_sizes n = rnn_sizes(problem);
    const bool is_flat = params->cell == RNN_LSTM ||
                         (params->cell == RNN_VANILLA && params->activation == RNN_LOGISTIC);
    const double gain = is_flat ? 1.6 : rnn_is_gru(params->cell) ? 1.1 : 0.8;
    return tensor == RNN_WEI_PROJ    ? 1 / sqrt((double)n.dhc)
           : tensor == RNN_WEI_LAYER ? gain / sqrt((double)n.slc)
                                     : 0.5 * gain / sqrt((double)n.sic);
}

// oneDNN adds the codes of two directions in 8 bits, so each of them gets half of the range.
struct rnn_quantization rnn_data_quantization(const struct problem *problem) {
    const enum dtype dtype = rnn_types(problem)->data;
    const double share = rnn_params(problem)->direction == RNN_SUM ? 0.5 : 1;
    if (!dtype_is_int8(dtype))
        return (struct rnn_quantization){1, 0};
    return (struct rnn_quantization){115 * share, dtype == DTYPE_U8 ? 122 * share : 0};
}

// The weights of the input and of the state share their scales.
double rnn_weights_scale(const struct problem *problem, enum rnn_tensor weights, int64_t column) {
    const struct rnn_params *params = rnn_params(problem);
    if (rnn_types(problem)->weights != DTYPE_S8)
        return 1;
    const bool is_projection = weights == RNN_WEI_PROJ;
    const double rms = is_projection ? weights_rms(problem, RNN_WEI_PROJ)
                                     : greater(weights_rms(problem, RNN_WEI_LAYER),
                                               weights_rms(problem, RNN_WEI_ITER));
    const bool varies =
        is_projection ? params->scales_each_projected_channel : params->scales_each_channel;
    const double place = varies ? fmod((double)column * 0.6180339887, 1) : 0;
    return (double)(float)(LARGEST_WEIGHT / (UNIFORM_PEAK * rms) * (1 + SCALE_SPREAD * place));
}

static void choose_floats(struct fill_rule *rule, double rms) {
    rule->kind = FILL_OCTAVE;
    rule->octaves = 2;
    rule->unit = rms / datagen_rms(rule);
}

static void choose_input(const struct datagen *datagen, enum rnn_tensor tensor,
                         struct fill_rule *rule) {
    const struct problem *problem = datagen->problem;
    const bool is_integer = datagen_type(datagen, rule)->is_integer;
    if (argument_has(datagen_argument(datagen, rule), PORT_HOLDS_WEIGHTS)) {
        const double rms = weights_rms(problem, tensor);
        if (is_integer)
            datagen_steps(rule, UNIFORM_PEAK * rms * rnn_weights_scale(problem, tensor, 0));
        else
            choose_floats(rule, rms);
        return;
    }
    rule->negated = datagen->pass == PASS_MIRRORED;
    if (is_integer) {
        const struct rnn_quantization data = rnn_data_quantization(problem);
        rule->center = data.shift;
        datagen_steps(rule, tensor == RNN_SRC_LAYER ? 1.2 * data.scale : 0.8 * data.scale);
        rule->extremes =
            tensor == RNN_SRC_LAYER ? shape_count(&datagen_argument(datagen, rule)->shape) / 64 : 0;
    } else if (tensor == RNN_ATTENTION) {
        *rule = (struct fill_rule){FILL_OCTAVE, rule->key,    0.125,       3,
                                   .above = 1,  .density = 1, .highest = 1};
    } else {
        choose_floats(rule, tensor == RNN_SRC_LAYER || tensor > RNN_GRADIENT ? 0.8 : 0.45);
    }
}

void rnn_choose_data(const struct datagen *datagen) {
    for (int i = 0; i < datagen->signature->count; i++) {
        const struct argument *argument = &datagen->signature->at[i];
        if (!argument->is_output)
            choose_input(datagen, (enum rnn_tensor)rnn_tensor_of(argument),
                         &datagen->recipe->rules[i]);
    }
}

// Biases up to 128 take gates to where they are flat, and past where exp overflows.
void rnn_choose_saturating_data(const struct datagen *datagen) {
    struct fill_rule *bias = datagen_rule(datagen, rnn_ports[RNN_BIAS].name, 0);
    bias->unit = 0.5;
    bias->octaves = 8;
}
