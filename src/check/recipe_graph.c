// Test data for a graph. What each op wants of its input is handed back from the outputs.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/vector.h"
#include "check/cook.h"
#include "graph/shapes.h"

struct wish {
    struct target target; // no deviation until a reader has stated one
    bool is_positive;     // a logarithm or a root follows
    bool is_weights;
    double center; // of an integer tensor
    double rivals; // how many of its values a maximum is taken of, or 0
};

static struct wish scaled(struct wish wish, double factor) {
    wish.target = (struct target){clamp(wish.target.deviation * factor, 1e-12, 1e12),
                                  clamp(wish.target.most * factor, 1e-12, 1e30)};
    return wish;
}

static struct wish plain_wish(double deviation, bool is_positive) {
    return (struct wish){{deviation, deviation}, is_positive};
}

// Whether the tensor is an input of the graph, or only its dequantised form.
static bool is_operand(const struct graph *graph, const struct graph_tensor *tensor) {
    const struct graph_node *producer =
        tensor->producer < 0 ? NULL : &graph->nodes[tensor->producer];
    return !producer || (producer->op->class == CLASS_DEQUANTIZE &&
                         graph_input(graph, producer, 0)->producer < 0);
}

static struct wish wish_of_unary(const struct cook *cook, const struct graph_node *node,
                                 struct wish after) {
    const struct function function = shapes_function(node);
    const enum algorithm algorithm = function.algorithm;
    const struct post_op post_op = {algorithm, (float)function.alpha, (float)function.beta};
    const bool makes_positive = algorithm == ALG_ABS || algorithm == ALG_EXP ||
                                algorithm == ALG_SQUARE || algorithm == ALG_LOGISTIC ||
                                algorithm == ALG_SOFT_RELU;
    const struct target curved = target_before(&post_op, after.target, true);
    const struct target wide = target_before(&post_op, after.target, false);
    cook->recipe->misses_curve |= wide.deviation > 4 * curved.deviation;
    return scaled((struct wish){cook->pass == PASS_MIRRORED ? curved : wide,
                                algorithm == ALG_LOG || algorithm == ALG_SQRT ||
                                    (after.is_positive && !makes_positive)},
                  algorithm == ALG_LOG && after.is_positive ? 8 : 1);
}

static struct wish wish_of_binary(const struct cook *cook, const struct graph *graph,
                                  const struct graph_node *node, int port, struct wish after) {
    const enum algorithm algorithm = node->op->algorithm;
    const int lesser_port = algorithm == ALG_DIV ||
                            !is_operand(graph, graph_input(graph, node, 0)) ||
                            is_operand(graph, graph_input(graph, node, 1));
    if (algorithm == ALG_MUL || algorithm == ALG_DIV)
        return port == lesser_port ? plain_wish(TYPICAL_FACTOR, after.is_positive) : after;
    // A sum stays positive if only its smaller term is ever negative.
    if (algorithm == ALG_ADD && after.is_positive) {
        cook->recipe->misses_curve = true;
        if (cook->pass == PASS_MIRRORED && port != lesser_port)
            return plain_wish(0.08 * after.target.deviation, false);
    }
    return scaled(after, algorithm == ALG_SUB && after.is_positive && port ? 0.1
                         : algorithm == ALG_ADD || algorithm == ALG_SUB    ? 0.7
                                                                           : 1);
}

static struct wish wish_of_product(const struct graph *graph, const struct graph_node *node,
                                   int port, struct wish after) {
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
    struct wish wish = port == 0 ? plain_wish(source, after.is_positive)
                                 : scaled(after, port == 1 ? 1 / (source * sqrt(terms)) : 0.35);
    wish.is_weights = port == 1;
    return wish;
}

static struct wish wish_of_input(const struct cook *cook, const struct graph *graph,
                                 const struct graph_node *node, int port, struct wish after) {
    const struct dtype_info *type = dtype_info(graph->tensors[node->output].dtype);
    const double scale = fabs(graph_quantization(node, 0).scale);
    const double zero_point = graph_quantization(node, 0).zero_point;
    switch (node->op->class) {
    case CLASS_UNARY: return wish_of_unary(cook, node, after);
    case CLASS_BINARY: return wish_of_binary(cook, graph, node, port, after);
    case CLASS_CONVOLUTION:
    case CLASS_MATMUL: return wish_of_product(graph, node, port, after);
    case CLASS_POOL:
        if (node->op->algorithm == ALG_MAX) {
            const struct shape kernel = graph_list(node, "kernel");
            after.rivals = greater(after.rivals, 1) * (double)shape_count(&kernel);
            cook->recipe->misses_curve = true;
        }
        return after;
    case CLASS_QUANTIZE:
        return (struct wish){
            plain_wish(scale * lesser(after.target.most, greater(type->highest - zero_point,
                                                                 zero_point - type->lowest) /
                                                             (type->is_integer ? 1.8 : 4)),
                       false)
                .target,
            after.is_positive, after.is_weights, .rivals = after.rivals};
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

static void set_integers(const struct cook *cook, struct fill_rule *rule, const struct wish *wish) {
    const bool is_whole_range = cook->pass == PASS_EXACT;
    // Kernels without VNNI need even weights from -64 to 64.
    rule->unit = wish->is_weights ? 2 : 1;
    rule->lowest = wish->is_weights    ? greater(rule->lowest, -64)
                   : wish->is_positive ? lesser(wish->center + 1, rule->highest)
                                       : rule->lowest;
    rule->highest = wish->is_weights && rule->lowest < 0 ? 64 : rule->highest;
    rule->kind = FILL_STEPS;
    rule->center = wish->is_weights ? 2 * round(wish->center / 2) : wish->center;
    const double steps = is_whole_range ? 255
                                        : clamp(1.7 * wish->target.deviation / rule->unit,
                                                wish->is_weights ? 1 : 3, 255);
    rule->above = floor(clamp((rule->highest - rule->center) / rule->unit, 0, steps));
    rule->below = floor(clamp((rule->center - rule->lowest) / rule->unit, 0, steps));
    if (cook->pass == PASS_MIRRORED && wish->rivals > 1 && rule->below > 0)
        rule->above = lesser(rule->above, ceil(rule->below / (1.4 * wish->rivals)));
    rule->above += rule->above + rule->below == 0;
    rule->extremes = wish->is_weights ? 0 : 2;
    cook->recipe->misses_terms |= steps < 128;
}

static void set_rule(const struct cook *cook, struct fill_rule *rule, const struct wish *wish) {
    if (cook_type(cook, rule)->is_integer) {
        set_integers(cook, rule, wish);
        return;
    }
    // Over three octaves, so that the maximum of a window is no constant.
    rule->kind = FILL_OCTAVE;
    rule->octaves = wish->is_weights ? 1 : 3;
    rule->unit = wish->target.deviation / (wish->is_weights ? 1.5 : 4);
    // With these odds, the maximum of a window of any size is negative about half the time.
    rule->below = wish->is_positive ? 0
                  : cook->pass == PASS_MIRRORED && !wish->is_weights
                      ? greater(1.4 * wish->rivals, 3)
                      : 1;
}

void cook_graph(const struct cook *cook) {
    const struct graph *graph = cook->signature->graph;
    struct wish *wishes = memory_new((size_t)graph->tensor_count, sizeof *wishes);
    cook->recipe->misses_curve = false;
    for (int i = graph->node_count - 1; i >= 0; i--) {
        const struct graph_node *node = &graph->nodes[i];
        struct wish after = wishes[node->output];
        if (after.target.deviation == 0)
            after.target = (struct target){1.5, 1e4};
        for (int port = 0; port < node->input_count; port++) {
            struct wish *wish = &wishes[node->inputs[port]];
            const struct wish earlier = *wish;
            *wish = wish_of_input(cook, graph, node, port, after);
            wish->is_positive |= earlier.is_positive;
            wish->is_weights |= earlier.is_weights;
            wish->rivals = greater(wish->rivals, earlier.rivals);
        }
    }
    for (int i = 0; i < graph->tensor_count; i++) {
        struct fill_rule *rule = cook_rule(cook, ROLE_GRAPH_INPUT, i);
        if (rule)
            set_rule(cook, rule, &wishes[i]);
    }
    free(wishes);
}
