#include "ops/graph/work.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/vector.h"
#include "ops/graph/nodes.h"
#include "problem/op.h"

// What every kernel needs of one of the graph's tensors.
struct need {
    bool is_constant; // it is a constant, or follows from constants alone
    double share;     // of its elements
    double bits; // of each; fewer than its type has, if a constant may be kept in a narrower one
};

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

// The library may compute such a node once, and keep its results.
static bool is_folded(const struct graph_node *node, const struct need *needs) {
    for (int i = 0; i < node->input_count; i++) {
        if (!needs[node->inputs[i]].is_constant)
            return false;
    }
    return true;
}

static struct need *start_needs(const struct graph *graph) {
    struct need *needs = memory_new((size_t)graph->tensor_count, sizeof *needs);
    for (int i = 0; i < graph->tensor_count; i++) {
        const struct graph_tensor *tensor = &graph->tensors[i];
        needs[i] =
            (struct need){tensor->is_constant, tensor->is_output, dtype_info(tensor->dtype)->bits};
    }
    for (const struct graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        for (int i = 0; i < node->output_count; i++)
            needs[node->outputs[i]].is_constant |= is_folded(node, needs);
    }
    return needs;
}

// What the library keeps of a constant may be far smaller, as when it merges a normalisation into
// weights. Only products and conversions are sure to need every element.
static bool needs_constant(const struct graph_node *node, const struct need *needs, int place) {
    if (strstr(node->op->kind, "Dequantize"))
        return true;
    return is_folded(node, needs) ? graph_is_of(node, "reorder") && place == node->inputs[0]
                                  : sums_products(node);
}

// Notes that a node reads this share of an input. The reader that needs the most counts.
static void need_input(const struct graph *graph, const struct graph_node *node, int place,
                       double share, struct need *needs) {
    struct need *need = &needs[place];
    const double own_bits = dtype_info(graph->tensors[place].dtype)->bits;
    const double bits =
        is_folded(node, needs) ? lesser(own_bits, needs[node->output].bits) : own_bits;
    if ((!need->is_constant || needs_constant(node, needs, place)) &&
        share * bits > need->share * need->bits)
        *need = (struct need){need->is_constant, share, bits};
}

// Adds a node whose readers have been added. A fused kernel may leave out what those skip.
static void add_node(const struct graph *graph, const struct graph_node *node, struct need *needs,
                     struct work *work) {
    struct node_problem *lowered = nodes_problem(graph, node);
    const struct signature *signature = &lowered->signature;
    double share = 0;
    for (int i = 0; i < node->output_count; i++)
        share = greater(share, needs[node->outputs[i]].share);
    if (lowered->problem.op) {
        struct work own;
        work_count(&lowered->problem, signature, &own);
        work->operations += is_folded(node, needs) ? 0 : share * own.operations;
        work->product_types |= own.product_types;
        for (int i = 0; i < signature->count; i++) {
            if (!signature->at[i].is_output && lowered->bindings[i].tensor >= 0)
                need_input(graph, node, lowered->bindings[i].tensor, share * own.used[i], needs);
        }
        work_free(&own);
    }
    if (sums_products(node))
        work_multiply(work, narrowest_type(graph, graph_input(graph, node, 0)),
                      narrowest_type(graph, graph_input(graph, node, 1)));
    // A mask that is made of indices lets a fused kernel skip what it hides.
    work->is_unknown |= graph_is(node, "GenIndex");
    node_problem_free(lowered);
}

void graph_trim_work(UNUSED const struct problem *problem, const struct signature *signature,
                     struct work *work) {
    const struct graph *graph = signature->graph;
    work->is_unknown |= !graph || graph->unsupported[0];
    if (work->is_unknown)
        return;
    const int fpmath = names_find(problem_fpmath_names(), graph->fpmath);
    struct need *needs = start_needs(graph);
    if (fpmath > FPMATH_STRICT && fpmath != (int)work->fpmath)
        work->fpmath = work->fpmath ? FPMATH_ANY : (enum fpmath_mode)fpmath;
    work->operations = 0;
    for (int i = graph->node_count - 1; i >= 0; i--)
        add_node(graph, &graph->nodes[i], needs, work);
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        const struct need *need = &needs[argument->index];
        work->used[i] *= need->share * need->bits / dtype_info(argument->dtype)->bits;
    }
    free(needs);
}
