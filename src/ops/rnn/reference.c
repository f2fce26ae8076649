// Runs the layers of each direction, and gives each output its values and their bounds. Of
// the kernel's outputs it reads only the first, dst_layer.
#include <stdlib.h>

#include "base/memory.h"
#include "ops/rnn/outputs.h"
#include "ref/references.h"

static struct storage floats(enum dtype dtype) {
    return storage_of(dtype, 1, 0);
}

// GPU kernels may keep their gates in the 16-bit type of the data.
// Past this bias a gate is within a few bf16 steps of its limit, whatever the row.
static bool has_flat_gates(const struct network *network) {
    const struct tensor *bias = network->tensors[RNN_BIAS];
    bool is_flat = false;
    for (int64_t i = 0; bias && !is_flat && i < shape_count(&bias->shape); i++)
        is_flat = fabs(tensor_get(bias, i)) > 2;
    return is_flat;
}

static void choose_arithmetic(const struct operands *operands, struct network *network) {
    const struct problem *problem = operands->problem;
    const struct rnn_configuration *types = rnn_types(problem);
    const struct rnn_quantization data = rnn_data_quantization(problem);
    const int bits = types->data == DTYPE_F32 ? problem_fpmath_bits(problem) : 24;
    const bool is_gpu = problem->settings.environment.engine.kind != ENGINE_CPU;
    network->state = storage_of(types->data, data.scale, data.shift);
    network->narrowest = bits == 24 ? network->state : floats(bits == 8 ? DTYPE_BF16 : DTYPE_F16);
    network->activation.approximation = network->logistic.approximation =
        network->tanh.approximation = approximation_as_noise(problem->declared.functions);
    network->cell = floats(types->bias);
    network->gate =
        is_gpu && !dtype_is_integer(types->data) ? network->narrowest : floats(DTYPE_F32);
    network->summing = (struct summing){
        .blas = problem->settings.reference == REFERENCE_FAST ? blas_load() : NULL,
        .is_structured = operands->structured,
        .repeats_roundings = network->narrowest.dtype != DTYPE_F32 && has_flat_gates(network),
        .input_variance = bits == 24 ? 0 : ldexp(1, -2 * bits) / 3,
        .roundoff =
            dtype_is_integer(types->data) ? ROUNDOFF : declaration_accumulator(problem).roundoff,
        .truncated_block = operands->truncated_block,
        .offset = data.shift / data.scale,
    };
}

static struct network describe(const struct operands *operands) {
    static const enum algorithm activations[] = {ALG_RELU, ALG_LOGISTIC, ALG_TANH, ALG_TANH};
    const struct rnn_params *params = rnn_params(operands->problem);
    struct network network = {
        .problem = operands->problem,
        .params = params,
        .n = rnn_sizes(operands->problem),
        .mistake = (enum rnn_mistake)operands->mistake,
        .has_results = operands->has_results,
        .is_guess = operands->is_guess,
        .activation = {activations[params->activation],
                       operands->mistake == RNN_SLOPE_IGNORED ? 0 : (double)params->alpha},
        .logistic = {ALG_LOGISTIC},
        .tanh = {ALG_TANH},
    };
    for (int i = 0; i < operands->signature->count; i++)
        network.tensors[rnn_tensor_of(&operands->signature->at[i])] = &operands->tensors[i];
    choose_arithmetic(operands, &network);
    return network;
}

// A direction's part of src_layer or of diff_dst_layer, in the order in which it takes the steps.
static struct matrix load_sequence(const struct network *network, int tensor, int64_t direction,
                                   int64_t columns) {
    const int64_t width =
        tensor == RNN_SRC_LAYER ? columns : network->results[RNN_DST_LAYER].columns;
    const struct matrix sequence = matrix_new_unset(network->n.steps * network->n.batch, columns);
    const bool may_be_rounded =
        tensor == RNN_SRC_LAYER && network->state.dtype != network->narrowest.dtype;
#pragma omp parallel for schedule(static) if (sequence.rows * columns >= PARALLEL_THRESHOLD)
    for (int64_t row = 0; row < sequence.rows; row++) {
        struct noisy *x = matrix_row(sequence, row);
        network_load_row(network, tensor,
                         network_sequence_row(network, direction, row) * width +
                             direction * (width - columns),
                         columns, x);
        for (int64_t i = 0; may_be_rounded && i < columns; i++)
            x[i] = noisy_maybe_round(&network->narrowest, x[i]);
    }
    return sequence;
}

static void run_backward(const struct network *network, struct layer *layers, int64_t direction) {
    const struct rnn_sizes n = network->n;
    struct matrix gradient = load_sequence(network, RNN_GRADIENT + RNN_DST_LAYER, direction, n.dic);
    for (int64_t index = n.layers - 1; index >= 0; index--) {
        layer_load_weights(network, &layers[index], true);
        const struct matrix below = layer_backward(network, &layers[index], gradient);
        layer_free(&layers[index]);
        bulk_free(gradient.at);
        gradient = below;
    }
#pragma omp parallel for schedule(static) if (gradient.rows * n.slc >= PARALLEL_THRESHOLD)
    for (int64_t row = 0; row < gradient.rows; row++) {
        struct noisy *to = matrix_row(network->results[RNN_GRADIENT + RNN_SRC_LAYER],
                                      network_sequence_row(network, direction, row));
        for (int64_t i = 0; i < n.slc; i++)
            to[i] = noisy_add(direction ? to[i] : noisy_exact(0), matrix_row(gradient, row)[i]);
    }
    bulk_free(gradient.at);
}

// Each direction is a stack of its own, and the two meet only in dst_layer. False if a guess is
// given up.
static bool run_direction(const struct network *network, int64_t direction) {
    const int64_t count = network->n.layers;
    const bool is_forward = problem_is_forward(network->problem);
    const struct matrix input = load_sequence(network, RNN_SRC_LAYER, direction, network->n.slc);
    struct layer *layers = memory_new((size_t)count, sizeof *layers);
    bool is_done = true;
    for (int64_t index = 0; is_done && index < count; index++) {
        struct layer *layer = &layers[index];
        *layer = layer_new(network, index, direction, index ? layer[-1].after : input);
        layer_load_weights(network, layer, false);
        is_done = layer_forward(network, layer);
        layer_free_weights(layer);
        if (is_done)
            outputs_keep_final_states(network, layer);
        if (index && is_forward)
            layer_free(&layer[-1]);
    }
    if (is_done && !is_forward)
        run_backward(network, layers, direction);
    for (int64_t index = 0; index < count; index++)
        layer_free(&layers[index]);
    free(layers);
    bulk_free(input.at);
    return is_done;
}

struct result_table {
    const struct noisy *at;
    int64_t count;
};

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct noisy result = ((const struct result_table *)core)->at[index];
    *value = result.value;
    *error = noisy_bound(result);
}

static void read_run(const void *core, int64_t start, int64_t count, double *values,
                     double *errors) {
    noisy_bounds(((const struct result_table *)core)->at + start, count, values, errors);
}

static bool fast_path(const void *core, core_sink *sink, void *context) {
    return reference_pass_runs(core, ((const struct result_table *)core)->count, read_run, sink,
                               context);
}

static bool is_weight_gradient(const struct argument *argument) {
    const int tensor = rnn_tensor_of(argument) - RNN_GRADIENT;
    return tensor == RNN_WEI_LAYER || tensor == RNN_WEI_ITER || tensor == RNN_WEI_PROJ;
}

static int64_t count_stored_results(const struct signature *signature) {
    int64_t count = 0;
    for (int i = 0; i < signature->count; i++) {
        if (signature->at[i].is_output && !is_weight_gradient(&signature->at[i]))
            count += shape_count(&signature->at[i].shape);
    }
    return count;
}

static double code_of_zero(const struct network *network, const struct argument *output) {
    const bool is_summed =
        network->params->direction == RNN_SUM && rnn_tensor_of(output) == RNN_DST_LAYER;
    return dtype_is_integer(output->dtype) ? (1 + is_summed) * network->state.shift : 0;
}

bool rnn_reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {element, fast_path};
    const struct signature *signature = operands->signature;
    if (operands->is_guess && !rnn_can_make(operands->problem, (enum rnn_mistake)operands->mistake))
        return false;
    struct network network = describe(operands);
    struct noisy *next =
        references_share(references, (size_t)count_stored_results(signature) * sizeof *next);
    if (!next)
        return false;
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        if (!argument->is_output)
            continue;
        struct reference *reference = references_add(references, argument->port->name, 0);
        const double old_value =
            network.mistake == RNN_GRADIENTS_OVERWRITTEN ? 0 : argument->old_value;
        if (is_weight_gradient(argument)) {
            network.weight_gradients[rnn_tensor_of(argument) - RNN_GRADIENT] =
                weight_gradients_start(reference, &operands->tensors[i], old_value);
            continue;
        }
        const int64_t count = shape_count(&argument->shape);
        const int64_t columns = argument->shape.dims[argument->shape.rank - 1];
        network.results[rnn_tensor_of(argument)] =
            (struct matrix){next, count / columns, columns, columns};
        struct result_table *table =
            reference_start(reference, &type, sizeof *table, &operands->tensors[i]);
        reference->center = code_of_zero(&network, argument);
        *table = (struct result_table){next, count};
        // The sequences are large, and are written whole.
        const int tensor = rnn_tensor_of(argument);
        const bool is_sequence = tensor == RNN_DST_LAYER || tensor == RNN_GRADIENT + RNN_SRC_LAYER;
        for (int64_t j = 0; !is_sequence && j < count; j++)
            next[j] = noisy_exact(old_value);
        next += count;
    }
    for (int64_t direction = 0; network.n.batch && direction < network.n.directions; direction++) {
        if (!run_direction(&network, direction))
            return false;
    }
    return true;
}
