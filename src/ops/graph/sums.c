// Each node becomes a problem of our own op, in NCX.
#include "ops/graph/sums.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/vector.h"
#include "graph/build.h"
#include "graph/shapes.h"
#include "ops/pool/pool.h"
#include "problem/op.h"
#include "ref/references.h"

extern const struct op conv_op, matmul_op, pool_op;

struct lowered_node {
    struct problem problem;
    struct signature signature;
    bool is_structured;
    enum reference_path path;
};

struct collector {
    struct bounded *result;
    bool adds_to_radius; // the values are an error's bound
};

static void collect(void *context, int64_t start, int64_t count, const double *values,
                    const double *errors) {
    const struct collector *collector = context;
    struct bounded *result = collector->result;
    for (int64_t i = 0; i < count; i++) {
        if (collector->adds_to_radius)
            bounded_set(result, start + i, tensor_get(&result->middle, start + i),
                        bounded_radius(result, start + i) + fabs(values[i]) + errors[i]);
        else
            bounded_set(result, start + i, values[i], errors[i]);
    }
}

// `weights` is NULL for a pooling.
static bool run(const struct lowered_node *lowered, const struct tensor *src,
                const struct tensor *weights, struct collector collector) {
    struct tensor tensors[MAIN_COUNT];
    struct references references;
    for (int i = 0; i < lowered->signature.count; i++) {
        const struct argument *argument = &lowered->signature.at[i];
        tensors[i] = argument_is(argument, PORT_SRC)              ? *src
                     : weights && argument_is(argument, PORT_WEI) ? *weights
                                                                  : collector.result->middle;
        tensors[i].shape = argument->shape;
    }
    const struct operands operands = {&lowered->problem, &lowered->signature, tensors,
                                      lowered->is_structured};
    if (!references_build(&operands, &references))
        return false;
    reference_evaluate(references.at[signature_first_output(&lowered->signature)], lowered->path,
                       collect, &collector);
    references_free(&references);
    return true;
}

static bool find_magnitudes(const struct bounded *value, bool with_radius,
                            struct tensor *magnitudes) {
    if (!tensor_create(magnitudes, DTYPE_F64, &value->middle.shape))
        return false;
    for (int64_t i = 0; i < shape_count(&magnitudes->shape); i++)
        ((double *)magnitudes->data)[i] =
            fabs(tensor_get(&value->middle, i)) + (with_radius ? bounded_radius(value, i) : 0);
    return true;
}

static bool is_exact(const struct bounded *value) {
    for (int64_t i = 0; value->radius.data && i < shape_count(&value->radius.shape); i++) {
        if (bounded_radius(value, i) != 0)
            return false;
    }
    return true;
}

// (x + dx)(w + dw) differs from x w by at most dx (|w| + dw) + |x| dw.
static bool multiply(const struct lowered_node *lowered, const struct bounded factors[2],
                     struct bounded *result) {
    bool ok = run(lowered, &factors[0].middle, &factors[1].middle, (struct collector){result});
    for (int i = 0; ok && i < 2; i++) {
        struct tensor other = {0};
        if (is_exact(&factors[i]))
            continue;
        ok = find_magnitudes(&factors[1 - i], i == 0, &other) &&
             run(lowered, i ? &other : &factors[0].radius, i ? &factors[1].radius : &other,
                 (struct collector){result, true});
        tensor_free(&other);
    }
    return ok;
}

// A kernel may sum on top of the bias, so its error grows with the number of terms.
static void add_bias(const struct lowered_node *lowered, const struct bounded *bias,
                     const struct shape *view, struct bounded *result) {
    const struct broadcast spread = broadcast_over(&bias->middle, view, &result->middle.shape);
    const double terms = lowered->problem.op->summation(&lowered->problem).terms;
    const double unit = ROUNDOFF * (lowered->is_structured ? 2 * terms + 8 : 8 * sqrt(terms));
    for (int64_t i = 0; i < shape_count(&result->middle.shape); i++) {
        const int64_t source = broadcast_source(&spread, i);
        const double sum = tensor_get(&result->middle, i);
        const double addend = tensor_get(&bias->middle, source);
        bounded_set(result, i, sum + addend,
                    bounded_radius(result, i) + bounded_radius(bias, source) + unit * fabs(addend) +
                        4 * ROUNDOFF * fabs(sum));
    }
}

static void describe(const struct graph *graph, const struct graph_node *node,
                     const struct operands *operands, struct lowered_node *lowered) {
    const enum graph_class class = node->op->class;
    struct problem *problem = &lowered->problem;
    struct shape shapes[3];
    op_start_problem(class == CLASS_POOL     ? &pool_op
                     : class == CLASS_MATMUL ? &matmul_op
                                             : &conv_op,
                     problem);
    if (class == CLASS_MATMUL) {
        shapes_of_matmul(graph, node, shapes);
        problem->shapes[0] = shapes[0];
        problem->shapes[1] = shapes[1];
    } else {
        problem->window = shapes_window(graph, node);
        problem->direction = FWD_I;
    }
    if (class == CLASS_POOL)
        MUTABLE_PARAMS_OF(problem, pool_params)->algorithm =
            node->op->algorithm == ALG_MAX              ? POOLING_MAX
            : graph_number(node, "exclude_pad", 0) != 0 ? POOLING_AVERAGE
                                                        : POOLING_AVERAGE_WITH_PADDING;
    problem->fpmath.mode = build_fpmath(operands->problem, graph);
    if (strcmp(graph_text(node, "accumulation_mode", "strict"), "strict") != 0) {
        problem->accumulation = ACCUMULATE_RELAXED;
        problem->dtypes[MAIN_SRC] = graph_input(graph, node, 0)->dtype;
    }
    // Only the graph's own inputs are known to survive a narrower math mode.
    lowered->is_structured = operands->structured || problem->fpmath.mode;
    lowered->path = operands->problem->settings.reference;
    op_declare(problem, &lowered->signature, &(struct error){""});
}

static bool is_same_order(const struct shape *order) {
    const struct shape same = shapes_same_order(order->rank);
    return shape_equal(order, &same);
}

static bool sum_in_order(const struct graph_node *node, const struct lowered_node *lowered,
                         const struct bounded inputs[2], const struct bounded *bias,
                         struct bounded *result) {
    const struct shape *shape = &signature_output(&lowered->signature)->shape;
    if (!bounded_create(result, shape))
        return false;
    // The largest radius in a window bounds its maximum, and their average its average.
    if (node->op->class == CLASS_POOL)
        return run(lowered, &inputs[0].middle, NULL, (struct collector){result}) &&
               (!inputs[0].radius.data ||
                run(lowered, &inputs[0].radius, NULL, (struct collector){result, true}));
    if (!multiply(lowered, inputs, result))
        return false;
    if (bias && node->op->class == CLASS_CONVOLUTION) {
        const struct shape view = shape_masked(shape, 2);
        add_bias(lowered, bias, &view, result);
    }
    return true;
}

bool graph_sums_compute(const struct graph *graph, const struct graph_node *node,
                        const struct operands *operands, const struct bounded *values,
                        struct bounded *result) {
    const struct bounded *bias = node->input_count > 2 ? &values[node->inputs[2]] : NULL;
    const struct shape *shape = &graph->tensors[node->output].shape;
    struct lowered_node *lowered = memory_new(1, sizeof *lowered);
    struct bounded copies[2] = {0};
    struct bounded inputs[2] = {0};
    struct bounded sum = {0};
    bool ok = true;
    describe(graph, node, operands, lowered);
    for (int port = 0; ok && port < node->input_count && port < 2; port++) {
        const struct shape order = shapes_input_order(graph, node, port);
        ok = is_same_order(&order) ||
             bounded_permute(&values[node->inputs[port]], &order, &copies[port]);
        inputs[port] = is_same_order(&order) ? values[node->inputs[port]] : copies[port];
    }
    ok = ok && sum_in_order(node, lowered, inputs, bias, &sum);
    bounded_free(&copies[0]);
    bounded_free(&copies[1]);
    const struct shape order = shapes_output_order(node, sum.middle.shape.rank);
    if (ok && is_same_order(&order)) {
        *result = sum;
    } else {
        ok = ok && bounded_permute(&sum, &order, result);
        bounded_free(&sum);
    }
    result->middle.shape = result->radius.shape = *shape;
    if (ok && bias && node->op->class == CLASS_MATMUL) {
        const struct shape view = shapes_widened(&bias->middle.shape, shape->rank);
        add_bias(lowered, bias, &view, result);
    }
    signature_free(&lowered->signature);
    free(lowered);
    return ok;
}

double graph_sums_bytes(const struct graph *graph, const struct graph_node *node) {
    const struct shape *output = &graph->tensors[node->output].shape;
    const struct shape output_order = shapes_output_order(node, output->rank);
    const int factors = node->input_count > 1 ? 2 : 1;
    double copies = 0;
    double magnitudes = 0;
    for (int port = 0; port < factors; port++) {
        const struct shape *shape = &graph_input(graph, node, port)->shape;
        const struct shape order = shapes_input_order(graph, node, port);
        copies += is_same_order(&order) ? 0 : bounded_bytes(shape);
        if (factors == 2 && graph_input(graph, node, 1 - port)->producer >= 0)
            magnitudes = greater(magnitudes, (double)shape_count(shape) * sizeof(double));
    }
    return greater(copies + magnitudes, is_same_order(&output_order) ? 0 : bounded_bytes(output));
}
