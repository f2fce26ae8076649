// The requests of convolutions and matmuls, and of the quantising ops around them.
#include "ops/graph/requests.h"

#include <math.h>

#include "base/vector.h"
#include "ops/graph/lineage.h"

// The step of a tensor that a Dequantize makes of integers, perhaps moved or converted since, or 0.
static double step_of(const struct graph *graph, int tensor) {
    while (graph->tensors[tensor].producer >= 0) {
        const struct graph_node *node = &graph->nodes[graph->tensors[tensor].producer];
        if (graph_is(node, "Dequantize") && dtype_is_integer(graph_input(graph, node, 0)->dtype))
            return fabs(graph_quantization(node, 0).scale);
        if (!graph_is_of(node, "reorder") || node->input_count > 1)
            break;
        tensor = node->inputs[0];
    }
    return 0;
}

// A dequantised factor cannot be smaller than a few of its steps, and gets more of them once the
// other factor has many.
static double size_of_fixed(const struct graph *graph, int fixed, int adapted, double product) {
    const double step = step_of(graph, fixed);
    const double other = step_of(graph, adapted);
    return step == 0 ? 1 : step * clamp(other > 0 ? product / (step * other) / 24 : 40, 3, 40);
}

// After a function such as relu all rows of a source have much the same mean. Weights whose signs
// do not balance would turn that into the same result for all rows.
static struct line line_to_balance(const struct asking *asking, int source) {
    const struct graph *graph = asking->work->graph;
    const struct view *view = &asking->work->bindings[asking->place].view;
    const int producer = graph->tensors[source].producer;
    if (!graph_is(asking->work->node, "MatMul") || producer < 0 ||
        !graph_is_of(&graph->nodes[producer], "eltwise"))
        return (struct line){0};
    return (struct line){view->shape.dims[view->shape.rank - 2],
                         view->strides[view->shape.rank - 2]};
}

// One factor has a fixed size, and the other is adapted to it. That is the weights, unless only the
// source is an input of the graph.
struct range_request request_of_product(const struct asking *asking) {
    const struct node_problem *work = asking->work;
    const struct argument *argument = &work->signature.at[asking->place];
    const struct summation summation = work->problem.op->summation(&work->problem);
    const double terms = greater(summation.terms, 1);
    const int factors[] = {ranges_tensor(work, summation.source, 0),
                           ranges_tensor(work, summation.weights, 0)};
    const int adapted =
        lineage_origin(work->graph, factors[1]) >= 0 || lineage_origin(work->graph, factors[0]) < 0;
    const int factor = argument_is(argument, summation.weights);
    const struct range_request after = {asking->after.target, asking->after.is_positive};
    if (argument_is(argument, PORT_BIAS))
        return ranges_scaled(after, 0.35);
    const double fixed = size_of_fixed(work->graph, factors[!adapted], factors[adapted],
                                       after.target.most / sqrt(terms));
    const double actual = asking->sizes ? asking->sizes[factors[!adapted]] : fixed;
    struct range_request request = factor == adapted
                                       ? ranges_scaled(after, 1 / (actual * sqrt(terms)))
                                       : ranges_plain(fixed, after.is_positive);
    request.is_weights = factor == 1;
    request.terms = terms;
    if (factor == 1)
        request.paired = line_to_balance(asking, factors[0]);
    if (asking->after.is_scores && graph_is(work->node, "MatMul"))
        request_aim_at_ends(asking, &request);
    return request;
}

static struct range_request request_of_quantize(const struct graph_node *node,
                                                const struct dtype_info *type,
                                                struct range_request after) {
    const struct graph_quantization own = graph_quantization(node, 0);
    const double reach = greater(type->highest - own.zero_point, own.zero_point - type->lowest);
    struct range_request request = ranges_plain(
        fabs(own.scale) * lesser(after.target.most, reach / (type->is_integer ? 1.8 : 4)),
        after.is_positive);
    request.is_weights = after.is_weights;
    request.window_size = after.window_size;
    return request;
}

// The codes take most of their type's range, and the scales bring them to the size that is wanted.
static struct range_request request_of_dynamic(const struct asking *asking,
                                               struct range_request after) {
    const struct node_problem *work = asking->work;
    const struct argument *argument = &work->signature.at[asking->place];
    const bool quantizes = graph_is(work->node, "DynamicQuantize");
    const struct dtype_info *type = dtype_info(
        work->graph->tensors[quantizes ? work->node->output : work->node->inputs[0]].dtype);
    const double codes = !type->is_integer ? 2 : type->bits == 4 ? 4.5 : quantizes ? 70 : 37;
    const double size = quantizes ? 1.5 : after.target.deviation;
    const double center = type->is_integer && work->node->input_count > 2
                              ? ceil((type->lowest + type->highest) / 2)
                              : 0;
    if (argument_is(argument, PORT_SCALE))
        return (struct range_request){{size / codes, size / codes},
                                      true,
                                      .terms = 1,
                                      .role = after.role == ROLE_KEYS ? ROLE_KEYS : ROLE_VALUES,
                                      .keys = after.keys,
                                      .gain = after.gain};
    if (argument_is(argument, PORT_ZERO_POINT))
        return (struct range_request){{1, 1}, .terms = 1, .center = center};
    if (quantizes)
        return ranges_plain(size, false);
    return (struct range_request){{codes, codes},
                                  after.is_positive,
                                  after.is_weights && type->bits == 8,
                                  after.terms,
                                  center};
}

struct range_request request_of_reorder(const struct asking *asking) {
    const struct graph *graph = asking->work->graph;
    const struct graph_node *node = asking->work->node;
    struct range_request after = asking->after;
    after.keys = ranges_line_before(asking, after.keys);
    after.paired = ranges_line_before(asking, after.paired);
    if (node->input_count > 1)
        return request_of_dynamic(asking, after);
    if (graph_is(node, "Quantize"))
        return request_of_quantize(node, dtype_info(graph->tensors[node->output].dtype), after);
    if (!graph_is(node, "Dequantize"))
        return after;
    // Where more would do no harm, integers take their whole range.
    if (dtype_is_integer(graph_input(graph, node, 0)->dtype))
        after.target.deviation = after.target.most;
    after.center = graph_quantization(node, 0).zero_point;
    after.role = after.role == ROLE_KEYS ? ROLE_KEYS : ROLE_VALUES;
    return ranges_scaled(after, 1 / fabs(graph_quantization(node, 0).scale));
}
