#include "ops/graph/lineage.h"

struct ancestors {
    bool has[MOST_GRAPH_TENSORS];
};

static struct ancestors ancestors_of(const struct graph *graph, int tensor) {
    struct ancestors ancestors = {0};
    ancestors.has[tensor] = true;
    for (int i = graph->tensors[tensor].producer; i >= 0; i--) {
        const struct graph_node *node = &graph->nodes[i];
        bool is_read = false;
        for (int output = 0; output < node->output_count; output++)
            is_read |= ancestors.has[node->outputs[output]];
        for (int input = 0; is_read && input < node->input_count; input++)
            ancestors.has[node->inputs[input]] = true;
    }
    return ancestors;
}

bool lineage_descends(const struct graph *graph, int tensor, int ancestor) {
    const struct ancestors ancestors = ancestors_of(graph, tensor);
    return ancestors.has[ancestor];
}

bool lineage_has_own_input(const struct graph *graph, int tensor, int other) {
    const struct ancestors own = ancestors_of(graph, tensor);
    const struct ancestors others = ancestors_of(graph, other);
    for (int i = 0; i < graph->tensor_count; i++) {
        if (own.has[i] && !others.has[i] && graph->tensors[i].producer < 0 &&
            shape_count(&graph->tensors[i].shape) > 1)
            return true;
    }
    return false;
}

static bool makes_copies(const struct graph_node *node) {
    for (int i = 1; graph_is(node, "Concat") && i < node->input_count; i++) {
        for (int j = 0; j < i; j++) {
            if (node->inputs[i] == node->inputs[j])
                return true;
        }
    }
    return graph_is(node, "Interpolate");
}

bool lineage_has_copies(const struct graph *graph, int tensor) {
    bool has_copies[MOST_GRAPH_TENSORS] = {false};
    for (int i = 0; i <= graph->tensors[tensor].producer; i++) {
        const struct graph_node *node = &graph->nodes[i];
        const bool keeps_copies = graph_is_elementwise(node) || graph_is(node, "Concat");
        has_copies[node->output] = makes_copies(node);
        for (int input = 0; keeps_copies && input < node->input_count; input++)
            has_copies[node->output] |= has_copies[node->inputs[input]];
    }
    return has_copies[tensor];
}

int lineage_origin(const struct graph *graph, int tensor) {
    while (graph->tensors[tensor].producer >= 0) {
        const struct graph_node *node = &graph->nodes[graph->tensors[tensor].producer];
        if (!graph_is_of(node, "reorder"))
            return -1;
        tensor = node->inputs[0];
    }
    return tensor;
}
