#include "ops/graph/nodes.h"

#include <inttypes.h>

#include "base/memory.h"
#include "graph/attributes.h"
#include "ops/table.h"

static bool describe_index(struct node_problem *work, struct error *error) {
    work->outputs[0] = (struct node_output){*node_shape(work, 0), FORMULA_INDEX};
    return node_axis(work, "axis", 0, node_shape(work, 0)->rank, &work->axis, error);
}

// The library does not say which elements it drops.
static bool describe_dropout(struct node_problem *work) {
    work->outputs[0].shape = work->outputs[1].shape = *node_shape(work, 0);
    return node_lacks(work, "");
}

static bool describe(struct node_problem *work, struct error *error) {
    const struct graph_op *kind = work->node->op;
    if (graph_is(work->node, "GenIndex"))
        return describe_index(work, error);
    if (graph_is(work->node, "Dropout"))
        return describe_dropout(work);
    op_start_problem(op_find(kind->op), &work->problem);
    if (op_takes(work->problem.op, OPTION_DIR))
        work->problem.direction = catalog_is_backward(kind) ? BWD_D : FWD_I;
    return work->problem.op->from_node(work, error);
}

static struct node_problem *start(const struct graph *graph, const struct graph_node *node) {
    struct node_problem *work = memory_new(1, sizeof *work);
    work->graph = graph;
    work->node = node;
    return work;
}

struct node_problem *nodes_problem(const struct graph *graph, const struct graph_node *node) {
    struct node_problem *work = start(graph, node);
    struct error error = {""};
    if (describe(work, &error))
        return work;
    const char *lack = work->lack;
    if (!lack)
        error_internal("a settled %s is no problem: %s", node->op->kind, error.message);
    node_problem_free(work);
    work = start(graph, node);
    work->lack = lack;
    return work;
}

static bool check_count(const char *noun, int count, struct graph_arity arity,
                        struct error *error) {
    if (count >= arity.least && count <= arity.most)
        return true;
    error_set(error, "it has %d %s(s), and needs %d", count, noun, arity.least);
    if (arity.most > arity.least)
        text_append(error->message, sizeof error->message, " to %d", arity.most);
    return false;
}

static bool set_shape(struct graph_tensor *output, const struct shape *shape, struct error *error) {
    if (!shape_is_addressable(shape))
        return FAIL(error, "its output has too many elements to address");
    if (output->has_shape && !shape_equal(shape, &output->shape))
        return FAIL(error,
                    "its output, tensor %" PRId64 ", is declared as %s, but its inputs make it %s",
                    output->id, shape_text(&output->shape).text, shape_text(shape).text);
    output->shape = *shape;
    return true;
}

bool nodes_settle(struct graph *graph, const struct graph_node *node, struct error *error) {
    struct node_problem *work = start(graph, node);
    bool ok = check_count("input", node->input_count, node->op->inputs, error) &&
              check_count("output", node->output_count, node->op->outputs, error) &&
              attributes_check(node, error) && (describe(work, error) || work->lack);
    if (work->lack)
        graph_lacks(graph, false, "there is no reference for the graph op %s%s%s", node->op->kind,
                    *work->lack ? " " : "", work->lack);
    for (int i = 0; ok && i < node->output_count; i++) {
        struct graph_tensor *output = &graph->tensors[node->outputs[i]];
        // Without a problem, the file's word on a shape may be all that there is.
        if (!work->lack || work->outputs[i].shape.rank)
            ok = set_shape(output, &work->outputs[i].shape, error);
        else if (!output->has_shape || !shape_is_addressable(&output->shape))
            graph->cannot_run = true;
    }
    node_problem_free(work);
    return ok;
}
