#include "ops/graph/ranges.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/vector.h"
#include "ops/graph/nodes.h"
#include "ops/graph/requests.h"
#include "ops/norm/norm.h"
#include "ops/softmax/softmax.h"

struct range_request ranges_scaled(struct range_request request, double factor) {
    request.target = (struct target){clamp(request.target.deviation * factor, 1e-12, 1e12),
                                     clamp(request.target.most * factor, 1e-12, 1e30)};
    return request;
}

int ranges_tensor(const struct node_problem *work, const char *port, int index) {
    const int place = signature_find(&work->signature, port, index);
    return place < 0 ? -1 : work->bindings[place].tensor;
}

int ranges_find_axis(const struct shape *shape, struct line line) {
    for (int axis = 0; line.length > 1 && axis < shape->rank; axis++) {
        if (shape->dims[axis] == line.length &&
            shape_count_between(shape, axis + 1, shape->rank) == line.stride)
            return axis;
    }
    return -1;
}

struct line ranges_line_before(const struct asking *asking, struct line line) {
    const struct shape *output = &signature_output(&asking->work->signature)->shape;
    const struct view *view = &asking->work->bindings[asking->place].view;
    const int axis = ranges_find_axis(output, line);
    if (view_is_dense(view) && shape_equal(&view->shape, output))
        return line;
    return axis >= 0 && view->shape.dims[axis] == line.length && view->strides[axis]
               ? (struct line){line.length, view->strides[axis]}
               : (struct line){0};
}

// Of several readers the first decides the range, unless it is a product, whose other factor can
// make up for any.
static void add_request(struct range_request *request, struct range_request own) {
    const struct range_request later = *request;
    *request = own;
    if (later.target.deviation > 0 && own.terms > 0 && !own.is_weights)
        request->target = later.target;
    if (later.target.deviation > 0 && later.role != own.role && own.role == ROLE_MASK)
        request->role = ROLE_VALUES;
    request->is_positive |= later.is_positive;
    request->is_weights |= later.is_weights;
    request->window_size = greater(own.window_size, later.window_size);
}

static void ask_backward(const struct datagen *datagen, struct node_problem *const *works,
                         const double *sizes, struct range_request *requests) {
    const struct graph *graph = datagen->signature->graph;
    memset(requests, 0, (size_t)graph->tensor_count * sizeof *requests);
    for (int i = graph->node_count - 1; i >= 0; i--) {
        const struct node_problem *work = works[i];
        struct range_request *after = &requests[work->node->output];
        if (after->target.deviation == 0)
            after->target = (struct target){1.5, 1e4};
        if (graph_is(work->node, "Dropout"))
            requests[work->node->inputs[3]] = ranges_constant(0.25); // its probability
        for (int place = 0; place < work->signature.count; place++) {
            const int tensor = work->bindings[place].tensor;
            if (tensor >= 0 && !work->signature.at[place].is_output)
                add_request(&requests[tensor], request_of_input(&(struct asking){
                                                   datagen, work, place, sizes, *after}));
        }
    }
}

static double size_of_binary(const struct node_problem *work, const double *sizes) {
    const double a = sizes[ranges_tensor(work, PORT_SRC, 0)];
    const double b = sizes[ranges_tensor(work, PORT_SRC1, 0)];
    switch (work->node->op->algorithm) {
    case ALG_ADD:
    case ALG_SUB: return hypot(a, b);
    case ALG_MUL: return a * b;
    case ALG_DIV: return a / b;
    default: return hypot(a, b) * M_SQRT1_2;
    }
}

// An op with a free factor gives the size that is wanted of it. A few probabilities hold most of a
// softmax's row.
static double size_of_output(const struct node_problem *work, const double *sizes, double wanted) {
    const struct graph_node *node = work->node;
    const double input = sizes[node->inputs[0]];
    if (!work->problem.op || work->problem.op->summation || catalog_is_backward(node->op) ||
        ranges_tensor(work, PORT_GAMMA, 0) >= 0 || graph_is(node, "DynamicDequantize") ||
        graph_is(node, "DynamicQuantize"))
        return wanted;
    const double terms =
        (double)shape_count(node_shape(work, 0)) /
        greater((double)shape_count(&signature_output(&work->signature)->shape), 1);
    if (graph_is_of(node, "eltwise")) {
        const struct post_op function = request_function(work);
        return target_after(&function, input);
    }
    if (graph_is(node, "SoftMax"))
        return 0.5 /
               sqrt((double)work->problem.shapes[0].dims[softmax_params(&work->problem)->axis]);
    if (graph_is(node, "Quantize") || graph_is(node, "Dequantize"))
        return input *
               pow(fabs(graph_quantization(node, 0).scale), graph_is(node, "Quantize") ? -1 : 1);
    return graph_is_of(node, "binary")                    ? size_of_binary(work, sizes)
           : op_has_port(work->problem.op, PORT_VARIANCE) ? 1
           : graph_is(node, "ReduceSum")                  ? input * sqrt(terms)
           : graph_is(node, "ReduceL2")                   ? input * sqrt(terms)
           : graph_is(node, "ReduceL1")                   ? input * terms
                                                          : input;
}

static void estimate_forward(const struct graph *graph, struct node_problem *const *works,
                             const struct range_request *requests, double *sizes) {
    for (int i = 0; i < graph->tensor_count; i++)
        sizes[i] = requests[i].target.deviation > 0 ? requests[i].target.deviation : 1;
    for (int i = 0; i < graph->node_count; i++) {
        double *size = &sizes[graph->nodes[i].output];
        const double estimate = size_of_output(works[i], sizes, *size);
        *size = isnan(estimate) ? 1 : clamp(estimate, 1e-12, 1e12);
    }
}

// Weights must make up for the size that their source really has, which the first requests decide.
struct range_request *ranges_find(const struct datagen *datagen) {
    const struct graph *graph = datagen->signature->graph;
    struct range_request *requests = memory_new((size_t)graph->tensor_count, sizeof *requests);
    double *sizes = memory_new((size_t)graph->tensor_count, sizeof *sizes);
    struct node_problem **works = (struct node_problem **)memory_new(MOST_NODES, sizeof(void *));
    for (int i = 0; i < graph->node_count; i++)
        works[i] = nodes_problem(graph, &graph->nodes[i]);
    ask_backward(datagen, works, NULL, requests);
    estimate_forward(graph, works, requests, sizes);
    ask_backward(datagen, works, sizes, requests);
    for (int i = 0; i < graph->node_count; i++)
        node_problem_free(works[i]);
    free((void *)works);
    free(sizes);
    return requests;
}
