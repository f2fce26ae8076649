#include "ops/graph/values.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "graph/shapes.h"
#include "ops/graph/sums.h"

static void set_ends(struct bounded *value, int64_t index, double low, double high) {
    bounded_set(value, index, (low + high) / 2, (high - low) / 2);
}

static void compute_unary(const struct graph_node *node, const struct bounded *input,
                          struct bounded *result) {
    const struct function function = shapes_function(node);
    const int64_t total = shape_count(&result->middle.shape);
    struct epilogue *epilogue = memory_new(1, sizeof *epilogue);
    epilogue_start(epilogue, &result->middle);
    epilogue_add_function(epilogue, &function, NULL, NULL);
    epilogue_settle(epilogue, 0);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        double values[RUN_LENGTH];
        double errors[RUN_LENGTH];
        struct intervals run;
        for (int64_t i = 0; i < count; i++) {
            values[i] = tensor_get(&input->middle, start + i);
            errors[i] = bounded_radius(input, start + i);
        }
        interval_run(epilogue, start, count, values, errors, &run);
        for (int64_t i = 0; i < count; i++)
            set_ends(result, start + i, run.low[i],
                     run.unjudged[i] != 0 ? (double)INFINITY : run.high[i]);
    }
    free(epilogue);
}

// Each of these functions is monotonic in either input, so its extremes lie at the corners. A fused
// kernel may move scales across a sum, so the error of a sum follows its terms and not its result.
static void combine(enum algorithm algorithm, const double middles[2], const double radii[2],
                    struct bounded *result, int64_t index) {
    double low = (double)INFINITY;
    double high = -(double)INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        const double value =
            function_binary(algorithm, middles[0] + (corner & 1 ? radii[0] : -radii[0]),
                            middles[1] + (corner & 2 ? radii[1] : -radii[1]));
        low = lesser(value, low);
        high = greater(value, high);
    }
    const double size =
        algorithm == ALG_ADD || algorithm == ALG_SUB   ? fabs(middles[0]) + fabs(middles[1])
        : algorithm == ALG_MUL || algorithm == ALG_DIV ? greater(fabs(low), fabs(high))
                                                       : 0;
    const bool is_known = isfinite(middles[0] + middles[1] + radii[0] + radii[1]) && size < 1e38 &&
                          (algorithm != ALG_DIV || fabs(middles[1]) > radii[1]);
    set_ends(result, index, low - 4 * ROUNDOFF * size,
             is_known ? high + 4 * ROUNDOFF * size : (double)INFINITY);
}

static void compute_binary(enum algorithm algorithm, const struct bounded *const inputs[2],
                           struct bounded *result) {
    const struct shape *shape = &result->middle.shape;
    const int64_t total = shape_count(shape);
    struct broadcast spreads[2];
    for (int i = 0; i < 2; i++) {
        const struct shape view = shapes_widened(&inputs[i]->middle.shape, shape->rank);
        spreads[i] = broadcast_over(&inputs[i]->middle, &view, shape);
    }
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t index = 0; index < total; index++) {
        double middles[2];
        double radii[2];
        for (int i = 0; i < 2; i++) {
            const int64_t source = broadcast_source(&spreads[i], index);
            middles[i] = tensor_get(&inputs[i]->middle, source);
            radii[i] = bounded_radius(inputs[i], source);
        }
        combine(algorithm, middles, radii, result, index);
    }
}

// A kernel may apply the scale and the zero point in either order, and far from where they stand,
// so the error follows the magnitudes of both.
static void compute_quantization(const struct graph_node *node, const struct bounded *input,
                                 struct bounded *result) {
    const struct shape *shape = &result->middle.shape;
    const int axis = shapes_quantized_axis(node, shape->rank);
    const int64_t channels = axis < 0 ? 1 : shape->dims[axis];
    const int64_t inner = shape_count_between(shape, axis + 1, shape->rank);
    const int64_t total = shape_count(shape);
    const bool quantizes = node->op->class == CLASS_QUANTIZE;
    struct graph_quantization *parameters = memory_new((size_t)channels, sizeof *parameters);
    for (int64_t i = 0; i < channels; i++)
        parameters[i] = graph_quantization(node, i);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t index = 0; index < total; index++) {
        const struct graph_quantization own =
            parameters[channels > 1 ? index / inner % channels : 0];
        const double factor = fabs(quantizes ? 1 / own.scale : own.scale);
        const double x = tensor_get(&input->middle, index);
        const double size = quantizes ? fabs(x) * factor + fabs(own.zero_point)
                                      : (fabs(x) + fabs(own.zero_point)) * factor;
        bounded_set(result, index,
                    quantizes ? x / own.scale + own.zero_point : (x - own.zero_point) * own.scale,
                    bounded_radius(input, index) * factor + 4 * ROUNDOFF * size);
    }
    free(parameters);
}

// What later ops read of a tensor. A fused kernel may skip the rounding to a narrow float.
static void round_to(enum dtype dtype, struct bounded *value) {
    const int64_t total = shape_count(&value->middle.shape);
    // oneDNN converts to f8 through f16, and so rounds twice.
    const enum dtype way = dtype == DTYPE_F8_E4M3 || dtype == DTYPE_F8_E5M2 ? DTYPE_F16 : dtype;
    if (dtype == DTYPE_F32)
        return;
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t index = 0; index < total; index++) {
        const double radius = bounded_radius(value, index);
        const double ends[] = {tensor_get(&value->middle, index) - radius,
                               tensor_get(&value->middle, index) + radius};
        const double low = lesser(dtype_round_one(dtype, ends[0]),
                                  dtype_round_one(dtype, dtype_round_one(way, ends[0])));
        const double high = greater(dtype_round_one(dtype, ends[1]),
                                    dtype_round_one(dtype, dtype_round_one(way, ends[1])));
        if (isfinite(radius) && dtype_is_integer(dtype))
            set_ends(value, index, low, high);
        else if (greater(fabs(ends[0]), fabs(ends[1])) > dtype_info(dtype)->highest)
            bounded_set(value, index, 0, (double)INFINITY); // it may saturate, or not
        else if (isfinite(radius))
            set_ends(value, index, lesser(low, ends[0]), greater(high, ends[1]));
    }
}

static bool sums(const struct graph_node *node) {
    const enum graph_class class = node->op->class;
    return class == CLASS_POOL || class == CLASS_CONVOLUTION || class == CLASS_MATMUL;
}

static bool compute(const struct graph *graph, const struct graph_node *node,
                    const struct operands *operands, const struct bounded *values,
                    struct bounded *result) {
    const struct bounded *const inputs[] = {&values[node->inputs[0]],
                                            &values[node->inputs[node->input_count > 1]]};
    const struct shape *shape = &graph->tensors[node->output].shape;
    const enum graph_class class = node->op->class;
    if (sums(node))
        return graph_sums_compute(graph, node, operands, values, result);
    if (class == CLASS_RESHAPE || class == CLASS_TRANSPOSE || class == CLASS_CAST) {
        const struct shape order = class == CLASS_TRANSPOSE
                                       ? shapes_input_order(graph, node, 0)
                                       : shapes_same_order(inputs[0]->middle.shape.rank);
        const bool ok = bounded_permute(inputs[0], &order, result);
        result->middle.shape = result->radius.shape = *shape;
        return ok;
    }
    if (!bounded_create(result, shape))
        return false;
    if (class == CLASS_UNARY)
        compute_unary(node, inputs[0], result);
    else if (class == CLASS_BINARY)
        compute_binary(node->op->algorithm, inputs, result);
    else if (class == CLASS_QUANTIZE || class == CLASS_DEQUANTIZE)
        compute_quantization(node, inputs[0], result);
    else
        error_internal("there is no reference for the graph op %s", node->op->kind);
    return true;
}

double graph_values_bytes(const struct graph *graph) {
    int *reads = memory_new((size_t)graph->tensor_count, sizeof *reads);
    double held = 0;
    double most = 0;
    for (const struct graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        held += bounded_bytes(&graph->tensors[node->output].shape);
        const struct graph_tensor *output = &graph->tensors[node->output];
        held += output->is_output && output->consumers ? bounded_bytes(&output->shape) : 0;
        most = greater(most, held + (sums(node) ? graph_sums_bytes(graph, node) : 0));
        for (int port = 0; port < node->input_count; port++) {
            const struct graph_tensor *input = graph_input(graph, node, port);
            if (++reads[node->inputs[port]] == input->consumers && input->producer >= 0)
                held -= bounded_bytes(&input->shape);
        }
    }
    free(reads);
    return most;
}

static void element(const void *core, int64_t index, double *value, double *error) {
    *value = tensor_get(&((const struct bounded *)core)->middle, index);
    *error = bounded_radius(core, index);
}

static void release(void *core) {
    bounded_free(core);
}

// An output's reference gets its values before they are rounded to its type. Later nodes read the
// rounded ones, so it then gets a copy.
static bool keep_output(const struct graph *graph, int place, const struct operands *operands,
                        struct bounded *value, struct references *references) {
    static const struct core_type type = {.element = element, .release = release};
    struct bounded *kept =
        reference_start(references_add(references, PORT_OUTPUT, place), &type, sizeof *kept,
                        operands_get(operands, PORT_OUTPUT, place));
    if (graph->tensors[place].consumers) {
        const struct shape order = shapes_same_order(value->middle.shape.rank);
        return bounded_permute(value, &order, kept);
    }
    *kept = *value;
    *value = (struct bounded){0};
    return true;
}

bool graph_values_reference(const struct graph *graph, const struct operands *operands,
                            struct references *references) {
    struct bounded *values = memory_new((size_t)graph->tensor_count, sizeof *values);
    int *readers = memory_new((size_t)graph->tensor_count, sizeof *readers);
    bool ok = true;
    for (int i = 0; i < graph->tensor_count; i++) {
        const struct tensor *input = operands_get(operands, PORT_INPUT, i);
        readers[i] = graph->tensors[i].consumers;
        if (input)
            values[i] = (struct bounded){{input->dtype, graph->tensors[i].shape, input->data},
                                         .is_borrowed = true};
    }
    for (const struct graph_node *node = graph->nodes;
         ok && node < graph->nodes + graph->node_count; node++) {
        const struct graph_tensor *output = &graph->tensors[node->output];
        struct bounded *value = &values[node->output];
        ok = compute(graph, node, operands, values, value) &&
             (!output->is_output || keep_output(graph, node->output, operands, value, references));
        if (ok && output->consumers)
            round_to(output->dtype, value);
        for (int port = 0; port < node->input_count; port++) {
            if (--readers[node->inputs[port]] == 0)
                bounded_free(&values[node->inputs[port]]);
        }
    }
    for (int i = 0; i < graph->tensor_count; i++)
        bounded_free(&values[i]);
    free(readers);
    free(values);
    return ok;
}
