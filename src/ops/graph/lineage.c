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

int lineage_origin(const struct graph *graph, int tensor) {
    while (graph->tensors[tensor].producer >= 0) {
        const struct graph_node *node = &graph->nodes[graph->tensors[tensor].producer];
        if (!graph_is_of(node, "reorder"))
            return -1;
        tensor = node->inputs[0];
    }
    return tensor;
}
