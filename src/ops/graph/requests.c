#include "ops/graph/requests.h"

#include <math.h>

#include "base/vector.h"
#include "ops/eltwise.h"
#include "ops/graph/lineage.h"
#include "ops/norm/norm.h"

static bool asks_for(const struct asking *asking, const char *port) {
    return argument_is(&asking->work->signature.at[asking->place], port);
}

struct post_op request_function(const struct node_problem *work) {
    const struct eltwise_params *params = eltwise_params(&work->problem);
    return (struct post_op){algorithm_forward(params->algorithm), params->alpha, params->beta};
}

static struct range_request request_of_unary(const struct asking *asking,
                                             struct range_request after) {
    const struct datagen *datagen = asking->datagen;
    const struct post_op function = request_function(asking->work);
    const enum algorithm algorithm = function.algorithm;
    const bool makes_positive = algorithm == ALG_ABS || algorithm == ALG_EXP ||
                                algorithm == ALG_SQUARE || algorithm == ALG_LOGISTIC ||
                                algorithm == ALG_SOFT_RELU;
    const bool needs_positive = algorithm == ALG_LOG || algorithm == ALG_SQRT ||
                                (algorithm == ALG_POW && function.beta != floorf(function.beta));
    const struct target curved = target_before(&function, after.target, true);
    const struct target wide = target_before(&function, after.target, false);
    datagen->recipe->misses_curve |= wide.deviation > 4 * curved.deviation;
    const struct range_request request = {
        datagen->pass == PASS_MIRRORED ? curved : wide,
        needs_positive || (after.is_positive && !makes_positive),
        .is_scores = asking->after.is_scores && algorithm == ALG_TANH, .keys = asking->after.keys};
    return ranges_scaled(request, algorithm == ALG_LOG && after.is_positive ? 8 : 1);
}

// A residual branch is smaller than the stream that it joins, as in trained models. Its errors then
// grow more slowly from block to block.
static double share_of_sum(const struct graph *graph, int tensor, int other) {
    return lineage_descends(graph, other, tensor)   ? 0.9
           : lineage_descends(graph, tensor, other) ? 0.45
                                                    : 0.7;
}

static struct range_request request_of_binary(const struct asking *asking,
                                              struct range_request after) {
    const struct node_problem *work = asking->work;
    const enum algorithm algorithm = work->node->op->algorithm;
    const int tensors[] = {ranges_tensor(work, PORT_SRC, 0), ranges_tensor(work, PORT_SRC1, 0)};
    const int port = asks_for(asking, PORT_SRC1);
    const int lesser_port = algorithm == ALG_DIV || lineage_origin(work->graph, tensors[0]) < 0 ||
                            lineage_origin(work->graph, tensors[1]) >= 0;
    if (algorithm == ALG_MUL || algorithm == ALG_DIV)
        return port == lesser_port ? ranges_plain(TYPICAL_FACTOR, after.is_positive) : after;
    // A sum stays positive if only its smaller term is ever negative.
    if (algorithm == ALG_ADD && after.is_positive) {
        asking->datagen->recipe->misses_curve = true;
        if (asking->datagen->pass == PASS_MIRRORED && port != lesser_port)
            return ranges_plain(0.08 * after.target.deviation, false);
    }
    return ranges_scaled(after, algorithm == ALG_SUB && after.is_positive && port ? 0.1
                                : algorithm == ALG_ADD || algorithm == ALG_SUB
                                    ? share_of_sum(work->graph, tensors[port], tensors[!port])
                                    : 1);
}

// Epsilon shows only beside a variance that is as small, which the mirrored pass has.
static struct range_request request_of_norm(const struct asking *asking,
                                            struct range_request after) {
    const double epsilon = (double)norm_params(&asking->work->problem)->epsilon;
    const double spread =
        asking->datagen->pass == PASS_MIRRORED ? clamp(1.5 * sqrt(epsilon), 1e-3, 1) : 1;
    const double wanted = after.target.deviation;
    asking->datagen->recipe->misses_curve = true;
    return asks_for(asking, PORT_SRC)        ? ranges_plain(spread, false)
           : asks_for(asking, PORT_MEAN)     ? ranges_plain(spread / 2, false)
           : asks_for(asking, PORT_VARIANCE) ? ranges_plain(spread * spread, true)
           : asks_for(asking, PORT_BETA)     ? ranges_plain(0.35 * wanted, after.is_positive)
           : asks_for(asking, PORT_GAMMA) && problem_is_forward(&asking->work->problem)
               ? ranges_plain(wanted, false)
               : ranges_plain(TYPICAL_FACTOR, false);
}

static struct range_request request_of_reduction(const struct asking *asking,
                                                 struct range_request after) {
    const struct node_problem *work = asking->work;
    const double terms =
        greater((double)shape_count(node_shape(work, 0)), 1) /
        greater((double)shape_count(&signature_output(&work->signature)->shape), 1);
    if (graph_is(work->node, "ReduceProd"))
        return ranges_plain(TYPICAL_FACTOR, after.is_positive);
    return ranges_scaled(after,
                         graph_is(work->node, "ReduceL1") ? 1 / terms
                         : graph_is(work->node, "ReduceSum") || graph_is(work->node, "ReduceL2")
                             ? 1 / sqrt(terms)
                             : 1);
}

struct range_request request_of_input(const struct asking *asking) {
    const struct node_problem *work = asking->work;
    const struct graph_node *node = work->node;
    const struct range_request *whole = &asking->after;
    struct range_request after = {whole->target, whole->is_positive, whole->is_weights,
                                  .window_size = whole->window_size};
    if (work->problem.op->summation)
        return request_of_product(asking);
    if (graph_is_of(node, "reorder"))
        return request_of_reorder(asking);
    if (op_has_port(work->problem.op, PORT_VARIANCE))
        return request_of_norm(asking, after);
    if (asks_for(asking, PORT_DIFF_DST))
        return after;
    if (graph_is_of(node, "eltwise"))
        return request_of_unary(asking, after);
    if (graph_is_of(node, "softmax"))
        return asks_for(asking, PORT_SRC) ? request_of_scores(asking) : ranges_plain(0.5, false);
    if (graph_is_of(node, "reduction"))
        return request_of_reduction(asking, after);
    if (graph_is_of(node, "prelu") && asks_for(asking, PORT_WEI))
        return ranges_plain(0.5, false);
    if (graph_is_of(node, "binary")) {
        after = request_of_binary(asking, after);
        request_for_attention(asking, &after);
    }
    if (graph_is(node, "MaxPool")) {
        after.window_size = greater(after.window_size, 1) * window_taps(&work->problem.window);
        asking->datagen->recipe->misses_curve = true;
    }
    return after;
}
