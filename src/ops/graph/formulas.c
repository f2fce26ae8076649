#include "ops/graph/formulas.h"

#include "tensor/rows.h"

static void count_positions(const struct node_problem *work, struct bounded *result) {
    const struct rows rows = rows_along(&result->middle.shape, work->axis);
    for (int64_t i = 0; i < rows.count * rows.length; i++)
        bounded_set(result, i, uncertain_exact((double)(i / rows.stride % rows.length)));
}

// The largest logit less the logarithm of its probability.
static struct uncertain log_sum_exp(const struct rows *rows, int64_t row,
                                    const struct bounded *logits,
                                    const struct bounded *probabilities) {
    static const struct function logarithm = {ALG_LOG};
    int64_t top = rows_start(rows, row);
    for (int64_t i = 0, index = top; i < rows->length; i++, index += rows->stride)
        top = bounded_get(logits, index).middle > bounded_get(logits, top).middle ? index : top;
    const struct uncertain x = bounded_get(logits, top);
    const struct uncertain share = uncertain_apply(&logarithm, bounded_get(probabilities, top));
    const double error =
        function_allowance(&logarithm, 1, share.middle) + 4 * ROUNDOFF * fabs(x.middle);
    return uncertain_widened(uncertain_subtract(x, share), (struct uncertain){0, error, error / 4});
}

static void sum_exponentials(const struct node_problem *work, const struct bounded *values,
                             struct bounded *result) {
    const struct rows rows = rows_along(node_shape(work, 0), work->axis);
    for (int64_t row = 0; row < rows.count; row++)
        bounded_set(
            result, row,
            log_sum_exp(&rows, row, &values[work->node->inputs[0]], &values[work->node->output]));
}

// A kernel may read the new statistic from its output, which may be of a narrow type.
static void average(const struct node_problem *work, int output, struct bounded *values) {
    const struct graph_node *node = work->node;
    const struct dtype_info *type =
        dtype_info(work->graph->tensors[node->outputs[output + 2]].dtype);
    const double roundoff = 4 * ROUNDOFF + ldexp(1, -type->mantissa_bits);
    struct bounded *result = &values[node->outputs[output]];
    for (int64_t i = 0; i < shape_count(&result->middle.shape); i++) {
        const struct uncertain old =
            uncertain_scaled(bounded_get(&values[node->inputs[output]], i), work->momentum);
        const struct uncertain statistic = bounded_get(&values[node->outputs[output + 2]], i);
        const double error = roundoff * (fabs(old.middle) + fabs(statistic.middle));
        bounded_set(
            result, i,
            uncertain_widened(uncertain_add(old, uncertain_scaled(statistic, 1 - work->momentum)),
                              (struct uncertain){0, error, error / 4}));
    }
}

void formulas_compute(const struct node_problem *work, int output, struct bounded *values) {
    struct bounded *result = &values[work->node->outputs[output]];
    switch (work->outputs[output].formula) {
    case FORMULA_INDEX: count_positions(work, result); break;
    case FORMULA_LOG_SUM_EXP: sum_exponentials(work, values, result); break;
    case FORMULA_RUNNING_AVERAGE: average(work, output, values); break;
    case FORMULA_NONE: break;
    }
}
