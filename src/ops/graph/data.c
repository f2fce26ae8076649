#include "ops/graph/data.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/vector.h"
#include "graph/shapes.h"
#include "ops/graph/values.h"

struct range_request {
    struct target target; // no deviation until a reader has stated one
    bool is_positive;     // a logarithm or a root follows
    bool is_weights;
    double center;      // of an integer tensor
    double window_size; // how many of its values a maximum is taken of, or 0
};

static struct range_request scaled(struct range_request request, double factor) {
    request.target = (struct target){clamp(request.target.deviation * factor, 1e-12, 1e12),
                                     clamp(request.target.most * factor, 1e-12, 1e30)};
    return request;
}

static struct range_request plain_request(double deviation, bool is_positive) {
    return (struct range_request){{deviation, deviation}, is_positive};
}

// Whether the tensor is an input of the graph, or only its dequantised form.
static bool is_operand(const struct graph *graph, const struct graph_tensor *tensor) {
    const struct graph_node *producer =
        tensor->producer < 0 ? NULL : &graph->nodes[tensor->producer];
    return !producer || (producer->op->class == CLASS_DEQUANTIZE &&
                         graph_input(graph, producer, 0)->producer < 0);
}

static struct range_request request_of_unary(const struct datagen *datagen,
                                             const struct graph_node *node,
                                             struct range_request after) {
    const struct function function = shapes_function(node);
    const enum algorithm algorithm = function.algorithm;
    const struct post_op post_op = {algorithm, (float)function.alpha, (float)function.beta};
    const bool makes_positive = algorithm == ALG_ABS || algorithm == ALG_EXP ||
                                algorithm == ALG_SQUARE || algorithm == ALG_LOGISTIC ||
                                algorithm == ALG_SOFT_RELU;
    const struct target curved = target_before(&post_op, after.target, true);
    const struct target wide = target_before(&post_op, after.target, false);
    datagen->recipe->misses_curve |= wide.deviation > 4 * curved.deviation;
    return scaled((struct range_request){datagen->pass == PASS_MIRRORED ? curved : wide,
                                         algorithm == ALG_LOG || algorithm == ALG_SQRT ||
                                             (after.is_positive && !makes_positive)},
                  algorithm == ALG_LOG && after.is_positive ? 8 : 1);
}

static struct range_request request_of_binary(const struct datagen *datagen,
                                              const struct graph *graph,
                                              const struct graph_node *node, int port,
                                              struct range_request after) {
    const enum algorithm algorithm = node->op->algorithm;
    const int lesser_port = algorithm == ALG_DIV ||
                            !is_operand(graph, graph_input(graph, node, 0)) ||
                            is_operand(graph, graph_input(graph, node, 1));
    if (algorithm == ALG_MUL || algorithm == ALG_DIV)
        return port == lesser_port ? plain_request(TYPICAL_FACTOR, after.is_positive) : after;
    // A sum stays positive if only its smaller term is ever negative.
    if (algorithm == ALG_ADD && after.is_positive) {
        datagen->recipe->misses_curve = true;
        if (datagen->pass == PASS_MIRRORED && port != lesser_port)
            return plain_request(0.08 * after.target.deviation, false);
    }
    return scaled(after, algorithm == ALG_SUB && after.is_positive && port ? 0.1
                         : algorithm == ALG_ADD || algorithm == ALG_SUB    ? 0.7
                                                                           : 1);
}

static struct range_request request_of_product(const struct graph *graph,
                                               const struct graph_node *node, int port,
                                               struct range_request after) {
    const struct shape *weights = &graph_input(graph, node, 1)->shape;
    struct shape shapes[3];
    if (node->op->class == CLASS_MATMUL)
        shapes_of_matmul(graph, node, shapes);
    const double terms =
        node->op->class == CLASS_MATMUL
            ? (double)shapes[0].dims[shapes[0].rank - 1]
            : (double)shape_count(weights) / (double)shapes_window(graph, node).output_channels;
    // A dequantised factor cannot be smaller than a few of its steps.
    const struct graph_node *dequantizer = graph_dequantizer(graph, node, 0);
    const double source = dequantizer ? 3 * fabs(graph_quantization(dequantizer, 0).scale) : 1;
    struct range_request request =
        port == 0 ? plain_request(source, after.is_positive)
                  : scaled(after, port == 1 ? 1 / (source * sqrt(terms)) : 0.35);
    request.is_weights = port == 1;
    return request;
}

static struct range_request request_of_input(const struct datagen *datagen,
                                             const struct graph *graph,
                                             const struct graph_node *node, int port,
                                             struct range_request after) {
    const struct dtype_info *type = dtype_info(graph->tensors[node->output].dtype);
    const double scale = fabs(graph_quantization(node, 0).scale);
    const double zero_point = graph_quantization(node, 0).zero_point;
    switch (node->op->class) {
    case CLASS_UNARY: return request_of_unary(datagen, node, after);
    case CLASS_BINARY: return request_of_binary(datagen, graph, node, port, after);
    case CLASS_CONVOLUTION:
    case CLASS_MATMUL: return request_of_product(graph, node, port, after);
    case CLASS_POOL:
        if (node->op->algorithm == ALG_MAX) {
            const struct shape kernel = graph_list(node, "kernel");
            after.window_size = greater(after.window_size, 1) * (double)shape_count(&kernel);
            datagen->recipe->misses_curve = true;
        }
        return after;
    case CLASS_QUANTIZE:
        return (struct range_request){
            plain_request(scale * lesser(after.target.most, greater(type->highest - zero_point,
                                                                    zero_point - type->lowest) /
                                                                (type->is_integer ? 1.8 : 4)),
                          false)
                .target,
            after.is_positive, after.is_weights, .window_size = after.window_size};
    case CLASS_DEQUANTIZE:
        // Where more would do no harm, integers take their whole range.
        after.target.deviation = after.target.most;
        after.center = zero_point;
        return scaled(after, 1 / scale);
    case CLASS_RESHAPE:
    case CLASS_TRANSPOSE:
    case CLASS_CAST: return after;
    case CLASS_UNKNOWN: break;
    }
    error_internal("there is no test data for the graph op %s", node->op->kind);
}

static void set_integers(const struct datagen *datagen, struct fill_rule *rule,
                         const struct range_request *request) {
    const bool is_whole_range = datagen->pass == PASS_EXACT;
    // Kernels without VNNI need even weights from -64 to 64.
    rule->unit = request->is_weights ? 2 : 1;
    rule->lowest = request->is_weights    ? greater(rule->lowest, -64)
                   : request->is_positive ? lesser(request->center + 1, rule->highest)
                                          : rule->lowest;
    rule->highest = request->is_weights && rule->lowest < 0 ? 64 : rule->highest;
    rule->kind = FILL_STEPS;
    rule->center = request->is_weights ? 2 * round(request->center / 2) : request->center;
    const double steps = is_whole_range ? 255
                                        : clamp(1.7 * request->target.deviation / rule->unit,
                                                request->is_weights ? 1 : 3, 255);
    rule->above = floor(clamp((rule->highest - rule->center) / rule->unit, 0, steps));
    rule->below = floor(clamp((rule->center - rule->lowest) / rule->unit, 0, steps));
    if (datagen->pass == PASS_MIRRORED && request->window_size > 1 && rule->below > 0)
        rule->above = lesser(rule->above, ceil(rule->below / (1.4 * request->window_size)));
    rule->above += rule->above + rule->below == 0;
    rule->extremes = request->is_weights ? 0 : 2;
    datagen->recipe->misses_terms |= steps < 128;
}

static void set_rule(const struct datagen *datagen, struct fill_rule *rule,
                     const struct range_request *request) {
    if (datagen_type(datagen, rule)->is_integer) {
        set_integers(datagen, rule, request);
        return;
    }
    // Over three octaves, so that the maximum of a window is no constant.
    rule->kind = FILL_OCTAVE;
    rule->octaves = request->is_weights ? 1 : 3;
    rule->unit = request->target.deviation / (request->is_weights ? 1.5 : 4);
    // With these odds, the maximum of a window of any size is negative about half the time.
    rule->below = request->is_positive ? 0
                  : datagen->pass == PASS_MIRRORED && !request->is_weights
                      ? greater(1.4 * request->window_size, 3)
                      : 1;
}

void graph_choose_data(const struct datagen *datagen) {
    const struct graph *graph = datagen->signature->graph;
    struct range_request *requests = memory_new((size_t)graph->tensor_count, sizeof *requests);
    for (int i = graph->node_count - 1; i >= 0; i--) {
        const struct graph_node *node = &graph->nodes[i];
        struct range_request after = requests[node->output];
        if (after.target.deviation == 0)
            after.target = (struct target){1.5, 1e4};
        for (int port = 0; port < node->input_count; port++) {
            struct range_request *request = &requests[node->inputs[port]];
            const struct range_request earlier = *request;
            *request = request_of_input(datagen, graph, node, port, after);
            request->is_positive |= earlier.is_positive;
            request->is_weights |= earlier.is_weights;
            request->window_size = greater(request->window_size, earlier.window_size);
        }
    }
    for (int i = 0; i < graph->tensor_count; i++) {
        struct fill_rule *rule = datagen_rule(datagen, PORT_INPUT, i);
        if (!rule)
            continue;
        rule->key = datagen_key(datagen, datagen_argument(datagen, rule), datagen->pass);
        set_rule(datagen, rule, &requests[i]);
    }
    free(requests);
}
