#include "ops/graph/nodes.h"

#include "base/memory.h"
#include "ops/table.h"

static bool describe_index(struct node_problem *work, struct error *error) {
    work->outputs[0] = (struct node_output){*node_shape(work, 0), FORMULA_INDEX};
    return node_axis(work, "axis", 0, node_shape(work, 0)->rank, &work->axis, error);
}

static bool describe(struct node_problem *work, struct error *error) {
    const struct graph_op *kind = work->node->op;
    if (graph_is(work->node, "GenIndex"))
        return describe_index(work, error);
    if (!kind->op || !op_find(kind->op)->from_node)
        return node_lacks(work, "");
    op_start_problem(op_find(kind->op), &work->problem);
    if (op_takes(work->problem.op, OPTION_DIR))
        work->problem.direction = catalog_is_backward(kind) ? BWD_D : FWD_I;
    return work->problem.op->from_node(work, error);
}

struct node_problem *nodes_problem(const struct graph *graph, const struct graph_node *node) {
    struct node_problem *work = memory_new(1, sizeof *work);
    struct error error = {""};
    work->graph = graph;
    work->node = node;
    if (!describe(work, &error))
        error_internal("a settled %s is no problem: %s", node->op->kind, error.message);
    return work;
}
