#include "ops/graph/node_values.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "graph/build.h"
#include "ops/graph/correlation.h"
#include "ops/graph/formulas.h"
#include "ops/graph/nodes.h"
#include "ref/propagation.h"

struct node_run {
    struct evaluation *evaluation;
    struct node_problem *work;
    bool has_deviations;
    // By place in the problem's signature.
    struct bounded *inputs;
    struct tensor *middles;
};

// Copies between a tensor and a view of it, a line along the last axis at a time.
static void copy_view(const struct view *view, const struct bounded *from, struct bounded *to,
                      bool is_scattered) {
    const int64_t total = shape_count(&view->shape);
    const int64_t length = view->shape.rank ? view->shape.dims[view->shape.rank - 1] : 1;
    const int64_t stride = view->shape.rank ? view->strides[view->shape.rank - 1] : 0;
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t line = 0; line < (total ? total / length : 0); line++) {
        const int64_t start = view_source(view, line * length);
        const int64_t strides[] = {1, stride};
        for (int64_t i = 0; i < length; i += RUN_LENGTH) {
            const int64_t places[] = {line * length + i, start + i * stride};
            const int64_t count = number_min(RUN_LENGTH, length - i);
            struct uncertain_run run;
            bounded_load(from, places[!is_scattered], strides[!is_scattered], count, &run);
            bounded_store(to, places[is_scattered], strides[is_scattered], count, &run);
        }
    }
}

static bool is_factor(const struct node_problem *work, int place) {
    const struct argument *argument = &work->signature.at[place];
    return work->problem.op->summation && !argument->is_output && !argument_is(argument, PORT_BIAS);
}

// Whether the math mode lets a kernel round this input before it multiplies.
static bool is_narrowed(const struct node_problem *work, int place) {
    const struct dtype_info *type =
        dtype_info(work->graph->tensors[work->bindings[place].tensor].dtype);
    return is_factor(work, place) && problem_fpmath_bits(&work->problem) <= type->mantissa_bits;
}

static bool loses_term(const struct node_run *run, int place) {
    const struct node_mistake *wrong = &run->evaluation->wrong;
    return wrong->node == run->work->node && wrong->mistake == LOSES_LAST_TERM &&
           argument_is(&run->work->signature.at[place], PORT_SRC);
}

static void drop_last_column(struct bounded *matrix) {
    const struct shape *shape = &matrix->middle.shape;
    const int64_t length = shape->dims[shape->rank - 1];
    for (int64_t end = length; length && end <= shape_count(shape); end += length)
        bounded_set(matrix, end - 1, uncertain_exact(0));
}

static bool gather_tensor(const struct node_run *run, int place) {
    const struct node_problem *work = run->work;
    const struct binding *binding = &work->bindings[place];
    const struct bounded *value = &run->evaluation->values[binding->tensor];
    const int bits = problem_fpmath_bits(&work->problem);
    struct bounded *input = &run->inputs[place];
    if (view_is_dense(&binding->view) && !is_narrowed(work, place) && !loses_term(run, place)) {
        *input = bounded_reshaped(value, &binding->view.shape);
        return true;
    }
    if (!bounded_create(input, &binding->view.shape, run->has_deviations))
        return false;
    copy_view(&binding->view, value, input, false);
    // TF32 may be reached by truncation, and f16 has few exponents.
    if (is_narrowed(work, place))
        bounded_loosen(input, ldexp(bits > 8 ? 2 : 1, -bits), 0x1p-25);
    if (loses_term(run, place))
        drop_last_column(input);
    return true;
}

// An input that the results do not depend on is zero.
static bool gather(const struct node_run *run, int place) {
    const struct argument *argument = &run->work->signature.at[place];
    const struct binding *binding = &run->work->bindings[place];
    struct bounded *input = &run->inputs[place];
    if (argument->is_output) {
        input->middle = (struct tensor){DTYPE_F32, argument->shape};
    } else if (binding->tensor >= 0) {
        return gather_tensor(run, place);
    } else if (binding->constant.data) {
        *input = (struct bounded){binding->constant, .is_borrowed = true};
    } else {
        if (!tensor_create(&input->middle, DTYPE_U8, &argument->shape))
            return false;
        memset(input->middle.data, 0, tensor_bytes(&input->middle));
    }
    return true;
}

static bool compute_output(const struct node_run *run, struct propagation propagation) {
    const struct binding *binding = &run->work->bindings[propagation.output];
    const struct op *op = run->work->problem.op;
    struct bounded *value = &run->evaluation->values[binding->tensor];
    struct bounded result = bounded_reshaped(value, &binding->view.shape);
    if (!op->propagate)
        error_internal("%s has no propagate, which a graph needs", op->name);
    bool ok = view_is_dense(&binding->view) ||
              bounded_create(&result, &binding->view.shape, run->has_deviations);
    if (ok) {
        propagation.result = &result;
        propagation_start(&propagation);
        ok = op->propagate(&propagation);
    }
    if (ok && !result.is_borrowed)
        copy_view(&binding->view, &result, value, true);
    bounded_free(&result);
    return ok;
}

static bool compute_outputs(const struct node_run *run) {
    const struct evaluation *evaluation = run->evaluation;
    const struct node_problem *work = run->work;
    const struct graph_node *node = work->node;
    const enum dtype dtype = graph_input(work->graph, node, 0)->dtype;
    struct operands operands = {&work->problem, &work->signature, run->middles,
                                .truncated_block = evaluation->operands->truncated_block,
                                .mistake =
                                    evaluation->wrong.node == node && evaluation->wrong.mistake > 0
                                        ? evaluation->wrong.mistake
                                        : 0};
    struct references references;
    struct propagation propagation = {
        &operands, &references, run->inputs,
        .is_independent = correlation_is_none(work->graph, node, evaluation->signers),
        .is_whole = dtype_is_integer(dtype) &&
                    dtype_is_integer(graph_input(work->graph, node, node->input_count - 1)->dtype)};
    if (run->has_deviations && work->problem.op->summation)
        correlation_of_factors(work, &propagation, run->evaluation->signers);
    operands.structured = !run->has_deviations || correlation_repeats_terms(work, &propagation);
    if (!references_build(&operands, &references))
        return false;
    bool ok = true;
    for (int i = 0; ok && i < work->signature.count; i++) {
        propagation.output = i;
        if (work->signature.at[i].is_output && work->bindings[i].tensor >= 0)
            ok = compute_output(run, propagation);
    }
    references_free(&references);
    return ok;
}

static bool solve(struct evaluation *evaluation, struct node_problem *work) {
    const struct problem *whole = evaluation->operands->problem;
    const size_t count = (size_t)work->signature.count;
    const struct node_run run = {evaluation, work, !evaluation->operands->structured,
                                 memory_new(count, sizeof *run.inputs),
                                 memory_new(count, sizeof *run.middles)};
    bool ok = true;
    work->problem.settings.reference = whole->settings.reference;
    work->problem.declared = whole->declared;
    work->problem.declared.functions = approximation_as_noise(whole->declared.functions);
    if (work->problem.op->summation)
        work->problem.fpmath.mode = build_fpmath(whole, work->graph);
    for (size_t i = 0; ok && i < count; i++) {
        ok = gather(&run, (int)i);
        run.middles[i] = run.inputs[i].middle;
    }
    ok = ok && compute_outputs(&run);
    for (size_t i = 0; i < count; i++)
        bounded_free(&run.inputs[i]);
    free(run.inputs);
    free(run.middles);
    return ok;
}

bool node_values_compute(struct evaluation *evaluation, const struct graph_node *node) {
    const struct graph *graph = evaluation->graph;
    struct node_problem *work = nodes_problem(graph, node);
    bool ok = true;
    for (int i = 0; ok && i < node->output_count; i++)
        ok = bounded_create(&evaluation->values[node->outputs[i]],
                            &graph->tensors[node->outputs[i]].shape,
                            !evaluation->operands->structured);
    correlation_pass_on(graph, node, evaluation->signers);
    ok = ok && (!work->problem.op || solve(evaluation, work));
    // The difference may be stored in the node's type before it is squared.
    if (ok && graph_is(node, "SquaredDifference"))
        bounded_loosen(&evaluation->values[node->output],
                       ldexp(1.01, -dtype_info(graph_input(graph, node, 0)->dtype)->mantissa_bits),
                       0);
    for (int i = 0; ok && i < node->output_count; i++)
        formulas_compute(work, i, evaluation->values);
    node_problem_free(work);
    return ok;
}

// A sum's reference is run again on an f32 copy of each input, if any input has errors.
double node_values_bytes(const struct graph *graph, const struct graph_node *node,
                         bool narrows_factors) {
    struct node_problem *work = nodes_problem(graph, node);
    double bytes = work->signature.inner_bytes;
    double copies = 0;
    bool has_errors = narrows_factors;
    for (int i = 0; i < work->signature.count; i++) {
        const struct binding *binding = &work->bindings[i];
        const struct shape *shape = &binding->view.shape;
        if (!view_is_dense(&binding->view) || (narrows_factors && is_factor(work, i)))
            bytes += bounded_bytes(shape);
        if (!work->signature.at[i].is_output && binding->tensor >= 0) {
            copies += (double)shape_count(shape) * sizeof(float);
            has_errors |= graph->tensors[binding->tensor].producer >= 0;
        }
    }
    node_problem_free(work);
    return bytes + (has_errors && !graph_is_elementwise(node) ? copies : 0);
}
