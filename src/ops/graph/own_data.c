#include "ops/graph/own_data.h"

#include <stdlib.h>

#include "base/memory.h"
#include "data/recipe.h"
#include "data/row_fill.h"
#include "ops/graph/nodes.h"
#include "ops/graph/values.h"

// The recipe of a node's problem, with the types that the node's tensors have.
static struct node_problem *make_recipe(const struct problem *whole, const struct graph *graph,
                                        const struct graph_node *node, enum pass pass, uint64_t key,
                                        struct recipe *recipe) {
    struct node_problem *work = nodes_problem(graph, node);
    work->problem.settings.filling = whole->settings.filling;
    work->problem.settings.seed = (int)(key >> 34);
    work->problem.dtypes[MAIN_SRC] = graph_input(graph, node, 0)->dtype;
    work->problem.dtypes[MAIN_DST] = graph->tensors[node->output].dtype;
    for (int i = 0; i < work->signature.count; i++) {
        if (work->bindings[i].tensor >= 0)
            work->signature.at[i].dtype = graph->tensors[work->bindings[i].tensor].dtype;
    }
    recipe_make(&work->problem, &work->signature, (struct arithmetic){0}, pass, recipe);
    return work;
}

// A rule that is more than plain may read the plain inputs, and those before it.
static void fill_argument(const struct node_problem *work, const struct recipe *recipe, int place,
                          struct tensor *tensor) {
    const struct signature *signature = &work->signature;
    const struct view *view = &work->bindings[place].view;
    const bool reads_others = recipe->rules[place].kind == FILL_ROWS;
    struct tensor *tensors = memory_new((size_t)signature->count, sizeof *tensors);
    bool *is_left_out = memory_new((size_t)signature->count, sizeof *is_left_out);
    for (int i = 0; i < signature->count; i++) {
        is_left_out[i] =
            signature->at[i].is_output ||
            (i != place && !(reads_others && (i < place || recipe->rules[i].kind != FILL_ROWS)));
        tensors[i] = (struct tensor){signature->at[i].dtype, signature->at[i].shape};
        if (!is_left_out[i])
            tensors[i].data = memory_new(tensor_bytes(&tensors[i]) + 1, 1);
    }
    recipe_fill(recipe, signature, is_left_out, tensors);
    const int64_t size = dtype_size(tensor->dtype);
    const int64_t total = shape_count(&view->shape);
    const int64_t run = view_is_dense(view) ? total : 1;
    for (int64_t i = 0; i < total; i += run)
        memcpy((char *)tensor->data + view_source(view, i) * size,
               (char *)tensors[place].data + i * size, (size_t)(run * size));
    for (int i = 0; i < signature->count; i++)
        free(tensors[i].data);
    free(is_left_out);
    free(tensors);
}

// The rule's `offset` is the node's place in the graph.
static void write_input(const struct row_fill *fill) {
    const struct signature *signature = fill->operands.signature;
    const int tensor = signature->at[fill->tensor - fill->operands.tensors].index;
    struct recipe recipe = {0};
    struct node_problem *work = make_recipe(fill->operands.problem, signature->graph,
                                            &signature->graph->nodes[fill->rule->offset],
                                            fill->pass, fill->rule->key, &recipe);
    for (int i = 0; i < work->signature.count; i++) {
        if (work->bindings[i].tensor == tensor)
            fill_argument(work, &recipe, i, fill->tensor);
    }
    recipe_free(&recipe);
    node_problem_free(work);
}

// Masks, scales and zero points mean more in a graph than to the ops that read them. A pooling's
// windows need no more than the graph's data has.
static bool suits(const struct graph *graph, const struct graph_node *node) {
    if (graph->unsupported[0] || !node->op->op || graph_is_of(node, "reorder") ||
        graph_is_of(node, "binary") || graph_is(node, "MaxPool") || graph_is(node, "AvgPool"))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const struct graph_tensor *input = graph_input(graph, node, i);
        if (input->producer >= 0 || input->consumers > 1)
            return false;
    }
    return !graph->tensors[node->output].consumers || graph_is_of(node, "softmax") ||
           graph_is(node, "ReduceProd") || strstr(node->op->op, "norm");
}

void own_data_choose(const struct datagen *datagen, const struct graph_node *node) {
    const struct graph *graph = datagen->signature->graph;
    if (!suits(graph, node))
        return;
    const uint64_t key = datagen_key(
        datagen, signature_get(datagen->signature, PORT_INPUT, node->inputs[0]), datagen->pass);
    struct recipe recipe = {0};
    struct node_problem *work =
        make_recipe(datagen->problem, graph, node, datagen->pass, key, &recipe);
    datagen->recipe->misses_curve |= recipe.misses_curve;
    datagen->recipe->misses_terms |= recipe.misses_terms;
    for (int i = 0; i < work->signature.count; i++) {
        struct fill_rule *rule = datagen_rule(datagen, PORT_INPUT, work->bindings[i].tensor);
        if (rule)
            *rule = (struct fill_rule){FILL_ROWS, key, .offset = node - graph->nodes,
                                       .write_tensor = write_input};
    }
    recipe_free(&recipe);
    node_problem_free(work);
}
