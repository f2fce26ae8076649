#include "ops/graph/correlation.h"

#include "ops/graph/lineage.h"

// Whether a sum of so many of its values is more like a random walk than like their mean, as far as
// a sample shows. Neighbouring values may all have one sign, so the sample is spread out.
static bool has_both_signs(const struct bounded *value, double terms) {
    const int64_t total = shape_count(&value->middle.shape);
    const int64_t step = total >> 18 | 1;
    double sum = 0;
    double squares = 0;
    double count = 0;
    bool has_sign[2] = {false, false};
    for (int64_t i = 0; i < total; i += step) {
        const double x = tensor_get(&value->middle, i);
        sum += x;
        squares += x * x;
        count++;
        has_sign[0] |= x < 0;
        has_sign[1] |= x > 0;
    }
    return has_sign[0] && has_sign[1] && sum * sum <= squares * greater(25, 4 * count / terms);
}

// The errors of a factor cancel in a sum if the other factor gives them random signs, or if they
// are those of converting an input that has such signs itself.
void correlation_of_factors(const struct node_problem *work, struct propagation *propagation,
                            int *signers) {
    const struct summation summation = work->problem.op->summation(&work->problem);
    const int places[] = {signature_find(&work->signature, summation.source, 0),
                          signature_find(&work->signature, summation.weights, 0)};
    int tensors[2];
    bool is_signed[2];
    bool signs_other[2];
    for (int i = 0; i < 2; i++) {
        tensors[i] = work->bindings[places[i]].tensor;
        is_signed[i] = has_both_signs(&propagation->inputs[places[i]], summation.terms);
    }
    for (int i = 0; i < 2; i++)
        signs_other[i] =
            is_signed[i] && lineage_has_own_input(work->graph, tensors[i], tensors[1 - i]);
    for (int i = 0; i < 2; i++)
        propagation->cancels[i] =
            signs_other[1 - i] || (signs_other[i] && lineage_origin(work->graph, tensors[i]) >= 0);
    signers[work->node->output] = signs_other[1] ? lineage_origin(work->graph, tensors[1]) : -1;
}

void correlation_pass_on(const struct graph *graph, const struct graph_node *node, int *signers) {
    int computed = 0;
    int signer = -1;
    for (int i = 0; i < node->input_count; i++) {
        if (graph_input(graph, node, i)->producer >= 0) {
            computed++;
            signer = signers[node->inputs[i]];
        }
    }
    if (computed == 1 && (graph_is_of(node, "eltwise") || graph_is_of(node, "binary") ||
                          graph_is_of(node, "reorder")))
        signers[node->output] = signer;
}

// Two errors are not correlated if one has the signs of an input that the other knows nothing of.
bool correlation_is_none(const struct graph *graph, const struct graph_node *node,
                         const int *signers) {
    for (int i = 0; node->input_count == 2 && i < 2; i++) {
        const int signer = signers[node->inputs[i]];
        if (signer >= 0 && !lineage_descends(graph, node->inputs[1 - i], signer))
            return true;
    }
    return false;
}
