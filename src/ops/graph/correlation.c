#include "ops/graph/correlation.h"

#include <stdlib.h>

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

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

// Whether a part of a sample is much the same number, as after a function that levels off. Zeros
// add no error to a sum.
static bool has_common_value(const struct bounded *value) {
    enum { SAMPLES = 1024, LEAST_RUN = 16, SHARE = 32 };
    const int64_t total = shape_count(&value->middle.shape);
    float sample[SAMPLES];
    int count = 0;
    for (int64_t i = 0; i < total; i += (total / SAMPLES + 1) | 1) {
        const float x = (float)tensor_get(&value->middle, i);
        sample[count++] = isfinite(x) ? x : 0;
    }
    qsort(sample, (size_t)count, sizeof *sample, compare_floats);
    const int run = count / SHARE > LEAST_RUN ? count / SHARE : LEAST_RUN;
    for (int i = run; i < count; i++) {
        if (sample[i] - sample[i - run] < 0x1p-12F * fabsf(sample[i]))
            return true;
    }
    return false;
}

static int place_of_factor(const struct node_problem *work, int factor) {
    const struct summation summation = work->problem.op->summation(&work->problem);
    return signature_find(&work->signature, factor ? summation.weights : summation.source, 0);
}

// Both factors hold copies of their values, so whole products may come many times in a sum.
static bool has_copied_products(const struct node_problem *work) {
    return lineage_has_copies(work->graph, work->bindings[place_of_factor(work, 0)].tensor) &&
           lineage_has_copies(work->graph, work->bindings[place_of_factor(work, 1)].tensor);
}

// The values of a narrow type repeat too, which the bound of a pooling allows for by itself.
bool correlation_repeats_terms(const struct node_problem *work,
                               const struct propagation *propagation) {
    const struct graph_tensor *src = graph_input(work->graph, work->node, 0);
    if (work->problem.op->summation)
        return has_copied_products(work) ||
               (!propagation->cancels[0] && !propagation->cancels[1] &&
                has_common_value(&propagation->inputs[place_of_factor(work, 0)]) &&
                has_common_value(&propagation->inputs[place_of_factor(work, 1)]));
    if (src->producer < 0)
        return false;
    if (dtype_info(src->dtype)->bits < 32 && !graph_is_of(work->node, "pool"))
        return true;
    for (int i = 0; i < work->signature.count; i++) {
        if (work->bindings[i].tensor == work->node->inputs[0])
            return has_common_value(&propagation->inputs[i]);
    }
    return false;
}

// The errors of a factor cancel in a sum if the other factor gives them random signs, or if they
// are those of converting an input that has such signs itself.
void correlation_of_factors(const struct node_problem *work, struct propagation *propagation,
                            int *signers) {
    const struct summation summation = work->problem.op->summation(&work->problem);
    const bool has_copies = has_copied_products(work);
    int tensors[2];
    bool is_signed[2];
    bool signs_other[2];
    for (int i = 0; i < 2; i++) {
        const int place = place_of_factor(work, i);
        tensors[i] = work->bindings[place].tensor;
        is_signed[i] = !has_copies && has_both_signs(&propagation->inputs[place], summation.terms);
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
    if (computed == 1 && graph_is_elementwise(node))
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
