#include "backend/onednn/deviations/graph_deviations.h"

#include <string.h>

#include "backend/onednn/deviations/symptoms.h"
#include "base/memory.h"
#include "graph/build.h"
#include "graph/params.h"
#include "ops/graph/lineage.h"
#include "ops/graph/nodes.h"

// A pooling, and the ops that a fusion could hold with it.
struct fusion {
    const struct graph *graph;
    const struct graph_node *pool;
    struct window window;
    bool has_avx512;
    const struct graph_node *quantizer;
    const struct graph_node *dequantizer; // before it, if a Quantize ends the chain
    int count;
    const struct graph_node *after[MOST_NODES]; // unary and binary
};

static void follow(const struct graph *graph, const struct graph_node *pool, bool fuses,
                   struct fusion *fusion) {
    struct node_problem *pooling = nodes_problem(graph, pool);
    *fusion = (struct fusion){graph, pool, pooling->problem.window};
    node_problem_free(pooling);
    int tensor = pool->output;
    for (const struct graph_node *node = pool + 1; fuses && node < graph->nodes + graph->node_count;
         node++) {
        if (node->inputs[0] != tensor && node->inputs[node->input_count - 1] != tensor)
            continue;
        if (graph_is(node, "Quantize")) {
            fusion->quantizer = node;
            fusion->dequantizer = graph_dequantizer(graph, pool, 0);
        }
        if (graph_is_of(node, "eltwise") || graph_is_of(node, "binary"))
            fusion->after[fusion->count++] = node;
        else if (!graph_is(node, "StaticReshape") && !graph_is(node, "StaticTranspose"))
            break;
        tensor = node->output;
    }
}

static bool has_zero_point(const struct graph_node *node) {
    return node && graph_quantization(node, 0).zero_point != 0;
}

static bool is_channels_last(const struct fusion *fusion) {
    return strcmp(graph_text(fusion->pool, "data_format", "NXC"), "NXC") == 0;
}

// What the op at `index` reads beside the chain. For a unary one that is the chain itself.
static const struct shape *operand_of(const struct fusion *fusion, int index) {
    const struct graph_node *node = fusion->after[index];
    const int chain = index ? fusion->after[index - 1]->output : fusion->pool->output;
    return &graph_input(fusion->graph, node, node->input_count > 1 && node->inputs[0] == chain)
                ->shape;
}

static int64_t operand_count(const struct fusion *fusion, int index) {
    return fusion->after[index]->input_count > 1 ? shape_count(operand_of(fusion, index)) : 0;
}

static bool window_past_the_input(const struct fusion *fusion) {
    bool is_past = false;
    for (const struct window_axis *axis = fusion->window.axes;
         axis < fusion->window.axes + SPATIAL_AXES; axis++)
        is_past |= (axis->output - 1) * axis->stride - axis->padding >= axis->input ||
                   axis->padding >= window_reach(axis);
    return is_past && fusion->pool->op->algorithm != ALG_MAX;
}

static bool unary_in_a_type_it_lacks(const struct fusion *fusion) {
    for (int i = 0; i < fusion->count; i++) {
        const struct graph_node *node = fusion->after[i];
        if (fusion->dequantizer ? graph_is_of(node, "eltwise")
                                : node->op->algorithm == ALG_ROUND &&
                                      fusion->graph->tensors[node->output].dtype != DTYPE_F32)
            return true;
    }
    return false;
}

static bool bf16_without_kernels(const struct fusion *fusion) {
    return !fusion->has_avx512 && fusion->graph->tensors[fusion->pool->output].dtype == DTYPE_BF16;
}

// It needs a scale that the library can fold away.
static bool second_zero_point(const struct fusion *fusion) {
    for (int port = 0; fusion->dequantizer && fusion->count && port < fusion->after[0]->input_count;
         port++) {
        const struct graph_node *second = graph_dequantizer(fusion->graph, fusion->after[0], port);
        if (has_zero_point(second))
            return graph_quantization(second, 0).scale ==
                   (fusion->count == 1 ? graph_quantization(fusion->quantizer, 0).scale : 1);
    }
    return false;
}

static bool padding_with_zero_point(const struct fusion *fusion) {
    bool is_padded = false;
    for (const struct window_axis *axis = fusion->window.axes;
         axis < fusion->window.axes + SPATIAL_AXES; axis++)
        is_padded |= axis->padding > 0 || window_end_padding(axis, WINDOW_POOLING) > 0;
    return is_padded && has_zero_point(fusion->dequantizer) &&
           fusion->pool->op->algorithm != ALG_MAX &&
           graph_number(fusion->pool, "exclude_pad", 0) == 0;
}

// Only the binary ops that directly follow the pooling become its post-ops.
static bool channels_last_operand(const struct fusion *fusion) {
    for (int i = 0; i < fusion->count && operand_count(fusion, i); i++) {
        if (operand_count(fusion, i) > 1)
            return is_channels_last(fusion);
    }
    return false;
}

static bool full_operand(const struct fusion *fusion) {
    const int64_t whole = shape_count(&fusion->graph->tensors[fusion->pool->output].shape);
    for (int i = 0; i < fusion->count && operand_count(fusion, i); i++) {
        if (operand_count(fusion, i) == whole)
            return fusion->has_avx512 && fusion->window.rank > 1 && !is_channels_last(fusion) &&
                   !fusion->dequantizer;
    }
    return false;
}

// A unary op is a primitive of its own, and so is a binary one that is spread in an unusual way.
static bool int8_between_primitives(const struct fusion *fusion) {
    const int64_t whole = shape_count(&fusion->graph->tensors[fusion->pool->output].shape);
    for (int i = 0; fusion->dequantizer && i < fusion->count; i++) {
        const int64_t count = operand_count(fusion, i);
        const struct shape *operand = operand_of(fusion, i);
        const int64_t channel =
            operand->rank - 1 - (is_channels_last(fusion) ? 0 : fusion->window.rank);
        if (count != 1 && count != whole && (channel < 0 || count != operand->dims[channel]))
            return true;
    }
    return false;
}

static const struct {
    const char *name;
    const char *kinds; // of failure; see symptoms_are_among
    bool (*fits)(const struct fusion *fusion);
} deviations[] = {
    {"graph-ceil-empty-window", "abort", window_past_the_input},
    {"graph-unary-abort", "abort", unary_in_a_type_it_lacks},
    {"graph-missing-type-abort", "abort", bf16_without_kernels},
    {"graph-nxc-operand", "wrong nondeterministic hypothesis", channels_last_operand},
    {"graph-padding-zero-point", "wrong", padding_with_zero_point},
    {"graph-int8-between-primitives", "wrong hypothesis", int8_between_primitives},
    {"graph-second-zero-point", "wrong attribute-ignored", second_zero_point},
    {"pool-row-major-operand", "wrong nondeterministic old-dst-read", full_operand},
};

// A node's bug accounts for no wrong output that is computed without the node.
static bool may_be_cause(const struct symptoms *symptoms, const struct graph *graph,
                         const struct graph_node *node) {
    for (int place = 0; symptoms->tensor && place < graph->tensor_count; place++) {
        const struct graph_tensor *tensor = &graph->tensors[place];
        if (!tensor->is_output || strcmp(tensor->name, symptoms->tensor) != 0)
            continue;
        bool descends = false;
        for (int i = 0; i < node->output_count; i++)
            descends |= lineage_descends(graph, place, node->outputs[i]);
        return descends;
    }
    return true;
}

const char *graph_deviations_find(const struct symptoms *symptoms) {
    struct graph *graph = build_graph(symptoms->problem, nodes_settle, &(struct error){""});
    const char *name = NULL;
    for (int i = 0; graph && !graph->cannot_run && i < graph->node_count; i++) {
        struct fusion fusion;
        if (!may_be_cause(symptoms, graph, &graph->nodes[i]))
            continue;
        name = name ? name : node_deviations_find(symptoms, graph, &graph->nodes[i]);
        if (!graph_is(&graph->nodes[i], "AvgPool") && !graph_is(&graph->nodes[i], "MaxPool"))
            continue;
        follow(graph, &graph->nodes[i], graph_params(symptoms->problem)->fuses, &fusion);
        fusion.has_avx512 = symptoms_isa_has_avx512(symptoms);
        for (int j = 0; !name && j < COUNT_OF(deviations); j++) {
            if (symptoms_are_among(symptoms, deviations[j].kinds) && deviations[j].fits(&fusion))
                name = deviations[j].name;
        }
    }
    graph_free(graph);
    return name;
}
