#include "ops/graph/work.h"

#include "base/vector.h"
#include "ops/graph/nodes.h"
#include "problem/op.h"

static bool sums_products(const struct graph_node *node) {
    return graph_is_of(node, "matmul") || graph_is_of(node, "conv") || graph_is_of(node, "deconv");
}

// The narrowest type that a factor has had on its way through conversions and changes of shape. A
// kernel may multiply in that.
static enum dtype narrowest_type(const struct graph *graph, const struct graph_tensor *tensor) {
    enum dtype dtype = tensor->dtype;
    while (tensor->producer >= 0) {
        const struct graph_node *node = &graph->nodes[tensor->producer];
        if (!graph_is_of(node, "reorder"))
            break;
        tensor = graph_input(graph, node, 0);
        if (dtype_info(tensor->dtype)->bits < dtype_info(dtype)->bits)
            dtype = tensor->dtype;
    }
    return dtype;
}

// Returns the least share that the node needs of any of its tensors.
static double add_node(const struct graph *graph, const struct graph_node *node,
                       struct work *work) {
    struct node_problem *lowered = nodes_problem(graph, node);
    struct signature signature = {0};
    double least_share = 1;
    if (lowered->problem.op && op_declare(&lowered->problem, &signature, &(struct error){""})) {
        struct work own;
        work_count(&lowered->problem, &signature, &own);
        work->operations += own.operations;
        work->product_types |= own.product_types;
        for (int i = 0; i < signature.count; i++)
            least_share = lesser(least_share, own.used[i]);
        work_free(&own);
    }
    if (sums_products(node))
        work_multiply(work, narrowest_type(graph, graph_input(graph, node, 0)),
                      narrowest_type(graph, graph_input(graph, node, 1)));
    // A mask that is made of indices lets a fused kernel skip what it hides.
    work->is_unknown |= graph_is(node, "GenIndex");
    signature_free(&signature);
    node_problem_free(lowered);
    return least_share;
}

// The library may keep what ops make of a constant, and that can be smaller.
static bool may_be_folded(const struct graph *graph, int place) {
    for (const struct graph_node *node = graph->nodes;
         graph->tensors[place].is_constant && node < graph->nodes + graph->node_count; node++) {
        for (int i = 0; i < node->input_count; i++) {
            if (node->inputs[i] == place && !sums_products(node) &&
                !strstr(node->op->kind, "Dequantize"))
                return true;
        }
    }
    return false;
}

// A node that skips elements may let a fused kernel skip them in every input.
void graph_trim_work(UNUSED const struct problem *problem, const struct signature *signature,
                     struct work *work) {
    const struct graph *graph = signature->graph;
    work->is_unknown |= !graph || graph->unsupported[0];
    if (work->is_unknown)
        return;
    const int fpmath = names_find(problem_fpmath_names(), graph->fpmath);
    double share = 1;
    if (fpmath > FPMATH_STRICT && fpmath != (int)work->fpmath)
        work->fpmath = work->fpmath ? FPMATH_ANY : (enum fpmath_mode)fpmath;
    work->operations = 0;
    for (int i = 0; i < graph->node_count; i++)
        share *= add_node(graph, &graph->nodes[i], work);
    for (int i = 0; i < signature->count; i++) {
        if (!signature->at[i].is_output)
            work->used[i] *= may_be_folded(graph, signature->at[i].index) ? 0 : share;
    }
}
