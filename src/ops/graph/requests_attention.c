// The requests of the ops between attention's first matmul and its softmax.
#include "ops/graph/requests.h"

#include <math.h>

#include "base/vector.h"
#include "ops/graph/lineage.h"
#include "ops/softmax/softmax.h"
#include "tensor/rows.h"

#define SCORE_DEVIATION 2.0 // neither flat, nor all of the weight on one key
#define WIDE_DEVIATION 40.0 // some exponentials overflow unless the maximum is subtracted
#define SCALE 0.3           // far from 1, so that it shows if it is lost or applied twice
#define CAP 3.0             // what the tanh of capped scores is multiplied by

// A softmax multiplies relative errors by the size of its scores, which adds up over several.
static double deviation_of_scores(const struct asking *asking) {
    const struct graph *graph = asking->work->graph;
    int count = 0;
    for (int i = 0; i < graph->node_count; i++)
        count += graph_is_of(&graph->nodes[i], "softmax") &&
                 (lineage_descends(graph, graph->nodes[i].output, asking->work->node->output) ||
                  lineage_descends(graph, asking->work->node->output, graph->nodes[i].output));
    return asking->datagen->recipe->pass == PASS_TIES ? WIDE_DEVIATION
           : count > 1                                ? SCORE_DEVIATION / 2
                                                      : SCORE_DEVIATION;
}

struct range_request request_of_scores(const struct asking *asking) {
    const struct problem *problem = &asking->work->problem;
    const struct rows rows = rows_along(&problem->shapes[0], softmax_params(problem)->axis);
    struct recipe *recipe = asking->datagen->recipe;
    struct range_request request = ranges_plain(deviation_of_scores(asking), false);
    recipe->misses_curve = true;
    request.is_scores = true;
    request.keys = (struct line){rows.length, rows.stride};
    request.takes_infinity = softmax_params(problem)->algorithm != SOFTMAX_LOG;
    request.masks_rows = softmax_params(problem)->algorithm == SOFTMAX_INF_AS_ZERO;
    return request;
}

static bool has_integer_op(const struct graph *graph, enum algorithm algorithm) {
    for (int i = 0; i < graph->node_count; i++) {
        const struct graph_node *node = &graph->nodes[i];
        if (graph_is_of(node, "binary") && node->op->algorithm == algorithm &&
            graph->tensors[node->output].dtype == DTYPE_S32)
            return true;
    }
    return false;
}

// A causal mask from the bottom right adds the number of keys to a query's position, and subtracts
// the number of queries. Any other integer that meets positions lies among them.
static struct range_request request_of_length(const struct node_problem *work) {
    const struct shape *shape = &signature_output(&work->signature)->shape;
    const enum algorithm algorithm = work->node->op->algorithm;
    const double keys = (double)shape->dims[shape->rank - 1];
    if (shape->rank > 1 && (algorithm == ALG_ADD || algorithm == ALG_SUB) &&
        has_integer_op(work->graph, algorithm == ALG_ADD ? ALG_SUB : ALG_ADD))
        return ranges_constant(algorithm == ALG_ADD ? keys : (double)shape->dims[shape->rank - 2]);
    return (struct range_request){{keys / 4, keys / 4}, .center = floor(keys / 2)};
}

// Fused kernels take a causal mask's filler for minus infinity. Other masks also get a finite one.
static struct range_request request_of_filler(const struct asking *asking) {
    const struct node_problem *work = asking->work;
    const bool is_given = lineage_origin(work->graph, ranges_tensor(work, PORT_SRC2, 0)) >= 0;
    return ranges_constant(asking->after.takes_infinity &&
                                   !(is_given && asking->datagen->pass == PASS_MIRRORED)
                               ? -(double)INFINITY
                               : -1e4);
}

static double scale_of(const struct node_problem *work, int scores) {
    const int producer = work->graph->tensors[scores].producer;
    return producer >= 0 && graph_is(&work->graph->nodes[producer], "Tanh") ? CAP : SCALE;
}

void request_for_attention(const struct asking *asking, struct range_request *request) {
    const struct node_problem *work = asking->work;
    const struct graph *graph = work->graph;
    const enum algorithm algorithm = work->node->op->algorithm;
    const int tensors[] = {ranges_tensor(work, PORT_SRC, 0), ranges_tensor(work, PORT_SRC1, 0)};
    const int tensor = work->bindings[asking->place].tensor;
    const int side = lineage_origin(graph, tensors[1]) >= 0; // of the operand, if there is one
    const bool has_operand = lineage_origin(graph, tensors[side]) >= 0;
    const bool scales = algorithm == ALG_MUL || (algorithm == ALG_DIV && side == 1);
    const bool is_scalar = shape_count(&graph->tensors[tensors[side]].shape) == 1;
    if (has_operand && tensor == tensors[side] && graph->tensors[tensor].dtype == DTYPE_S32 &&
        lineage_origin(graph, tensors[!side]) < 0)
        *request = request_of_length(work);
    if (!asking->after.is_scores || !has_operand ||
        !(scales || algorithm == ALG_ADD || algorithm == ALG_SELECT))
        return;
    const double scale = scales && is_scalar ? scale_of(work, tensors[!side]) : 1;
    if (tensor == tensors[!side]) {
        *request = ranges_scaled(asking->after, 1 / scale);
    } else if (scales) {
        *request = is_scalar ? ranges_constant(algorithm == ALG_MUL ? scale : 1 / scale)
                             : ranges_plain(TYPICAL_FACTOR, true);
    } else if (algorithm == ALG_SELECT && tensor == tensors[side] && is_scalar) {
        *request = request_of_filler(asking);
    } else if (algorithm == ALG_ADD) {
        *request = asking->after;
        request->target = (struct target){1, 1};
        request->role = ROLE_MASK;
    }
    request->keys = ranges_line_before(asking, asking->after.keys);
}

static bool is_float_input(const struct graph *graph, int tensor) {
    const int origin = lineage_origin(graph, tensor);
    return origin >= 0 && !dtype_is_integer(graph->tensors[origin].dtype);
}

// Among thousands of keys one has too little weight to be missed. In the main pass the queries are
// mostly positive, and the two keys at the ends wholly, which lifts their scores to about the
// logarithm of the row's sum. Otherwise those keys are larger, and so decide some of the rows.
void request_aim_at_ends(const struct asking *asking, struct range_request *request) {
    const struct node_problem *work = asking->work;
    const struct view *view = &work->bindings[asking->place].view;
    const struct line keys = asking->after.keys;
    if (keys.stride != 1 || keys.length < 16)
        return;
    const bool leans = asking->datagen->pass == PASS_MAIN &&
                       is_float_input(work->graph, ranges_tensor(work, PORT_SRC, 0)) &&
                       is_float_input(work->graph, ranges_tensor(work, PORT_WEI, 0));
    const double lift = (log((double)keys.length) + 1) / (SCORE_DEVIATION * sqrt(request->terms));
    request->lean = leans ? lesser(lift, 0.6) : 0;
    if (request->is_weights) {
        request->role = ROLE_KEYS;
        request->keys = (struct line){view->shape.dims[view->shape.rank - 1],
                                      view->strides[view->shape.rank - 1]};
        request->gain = leans ? lift / request->lean : 3;
    }
}
