#include "graph/build.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/names.h"
#include "graph/dump.h"
#include "graph/notation.h"
#include "graph/params.h"
#include "graph/rewrite.h"
#include "problem/signature.h"
#include "tensor/layout.h"

// The node among those from `first` on that makes one of this node's inputs, or -1.
static int waits_for(const struct graph *graph, int node, int first) {
    for (int port = 0; port < graph->nodes[node].input_count; port++) {
        const int producer = graph_input(graph, &graph->nodes[node], port)->producer;
        if (producer >= first)
            return producer;
    }
    return -1;
}

// Every node that is left waits for another, so following them must come round.
static bool name_cycle(const struct graph *graph, int first, struct error *error) {
    int start = first;
    for (int i = 0; i < graph->node_count; i++)
        start = waits_for(graph, start, first);
    error_set(error, "the graph has a cycle: ");
    int node = start;
    do {
        text_append(error->message, sizeof error->message, "op %" PRId64 " (%s) reads from ",
                    graph->nodes[node].id, graph->nodes[node].op->kind);
        node = waits_for(graph, node, first);
    } while (node != start);
    text_append(error->message, sizeof error->message, "op %" PRId64, graph->nodes[start].id);
    return false;
}

static void claim_outputs(struct graph *graph, int node) {
    for (int i = 0; i < graph->nodes[node].output_count; i++)
        graph->tensors[graph->nodes[node].outputs[i]].producer = node;
}

static bool sort_nodes(struct graph *graph, struct error *error) {
    for (int placed = 0; placed < graph->node_count; placed++) {
        int next = placed;
        while (next < graph->node_count && waits_for(graph, next, placed) >= 0)
            next++;
        if (next == graph->node_count)
            return name_cycle(graph, placed, error);
        const struct graph_node node = graph->nodes[next];
        graph->nodes[next] = graph->nodes[placed];
        graph->nodes[placed] = node;
        claim_outputs(graph, next);
        claim_outputs(graph, placed);
    }
    return true;
}

static bool reads_empty_tensor(const struct graph *graph, const struct graph_node *node) {
    for (int port = 0; port < node->input_count; port++) {
        if (!shape_count(&graph_input(graph, node, port)->shape))
            return true;
    }
    return false;
}

// Files may state scales for all of such a ConvTranspose's channels, of which benchdnn keeps those
// that one group has.
static bool makes_grouped_weights(const struct graph *graph, const struct graph_node *node) {
    for (const struct graph_node *reader = node + 1; reader < graph->nodes + graph->node_count;
         reader++) {
        if (graph_is(reader, "ConvTranspose") && reader->inputs[1] == node->output &&
            graph_number(reader, "groups", 1) > 1)
            return true;
    }
    return false;
}

// Sorts the nodes, and works out and checks every shape. Tensors that no node reads become outputs.
static bool settle(struct graph *graph, graph_settler *settler, bool is_rewritten,
                   struct error *error) {
    if (!sort_nodes(graph, error))
        return false;
    for (int i = 0; !graph->cannot_run && i < graph->node_count; i++) {
        const struct graph_node *node = &graph->nodes[i];
        for (int j = 0; j < node->output_count; j++) {
            struct graph_tensor *output = &graph->tensors[node->outputs[j]];
            output->is_output |= output->consumers == 0;
        }
        if (is_rewritten || makes_grouped_weights(graph, node))
            rewrite_channel_scales(graph, node);
        if (settler(graph, node, error))
            continue;
        // Not every op has a problem for empty tensors.
        if (!reads_empty_tensor(graph, node))
            return FAIL_IN(error, "op %" PRId64 " (%s)", node->id, node->op->kind);
        graph->cannot_run = true;
    }
    return true;
}

static bool check_input(struct graph *graph, const struct graph_tensor *tensor,
                        struct error *error) {
    if (!tensor->has_shape)
        return FAIL(error,
                    "the shape of input tensor %" PRId64 " is not known; give it with --in-shapes",
                    tensor->id);
    if (!shape_is_addressable(&tensor->shape))
        return FAIL(error, "tensor %" PRId64 " has too many elements to address", tensor->id);
    if (!shape_count(&tensor->shape))
        graph_lacks(graph, false, "there is no reference for a graph with an empty tensor");
    if (tensor->is_host_scalar && shape_count(&tensor->shape) != 1)
        return FAIL(error, "tensor %" PRId64 " is a host scalar, so it must have one element",
                    tensor->id);
    return true;
}

static bool check_strides(const struct graph_tensor *tensor, struct error *error) {
    return !tensor->strides.rank ||
           (layout_check_strides(&tensor->shape, &tensor->strides, error) &&
            (!tensor->is_output || !shape_count(&tensor->shape) ||
             signature_strides_can_be_written(&tensor->shape, &tensor->strides) ||
             FAIL(error, "it is written, so none of its strides can be 0")));
}

static bool settle_strides(struct graph *graph, const struct shape *declared, bool has_new_inputs,
                           struct error *error) {
    for (int i = 0; i < graph->tensor_count; i++) {
        if (graph->tensors[i].producer >= 0)
            rewrite_strides(&graph->tensors[i], &declared[i]);
    }
    for (int i = 0; has_new_inputs && i < graph->node_count; i++)
        rewrite_gradient_strides(graph, &graph->nodes[i]);
    for (int i = 0; i < graph->tensor_count; i++) {
        if (!check_strides(&graph->tensors[i], error))
            return FAIL_IN(error, "tensor %" PRId64, graph->tensors[i].id);
    }
    return true;
}

static bool build_from_file(const struct problem *problem, graph_settler *settler,
                            struct graph *graph, struct error *error) {
    if (strcmp(graph_params(problem)->chain, DEFAULT_CHAIN) != 0 ||
        graph_params(problem)->is_channels_last)
        return FAIL(error, "a file has its own ops, so it takes no --chain or --format");
    if (!dump_read(problem->file, graph, error) ||
        (graph->fpmath[0] &&
         !names_parse(problem_fpmath_names(), "fpmath_mode", graph->fpmath, &(int){0}, error)) ||
        (!graph->cannot_run && !rewrite_graph(problem, graph, error)))
        return false;
    // After a rewrite, the shapes that the file declares for results no longer hold.
    const bool is_rewritten = graph_params(problem)->input_shapes[0] ||
                              graph_params(problem)->op_attributes[0] || problem->minibatch;
    struct shape *declared = memory_new((size_t)graph->tensor_count, sizeof *declared);
    bool ok = true;
    for (int i = 0; ok && !graph->cannot_run && i < graph->tensor_count; i++) {
        struct graph_tensor *tensor = &graph->tensors[i];
        declared[i] = shape_is_addressable(&tensor->shape) ? tensor->shape : (struct shape){0};
        ok = tensor->producer >= 0 || check_input(graph, tensor, error);
        tensor->has_shape = tensor->has_shape && !(is_rewritten && tensor->producer >= 0);
    }
    ok = ok && settle(graph, settler, is_rewritten, error);
    ok = ok && (graph->cannot_run ||
                settle_strides(graph, declared, graph_params(problem)->input_shapes[0], error));
    free(declared);
    return ok;
}

struct graph *build_graph(const struct problem *problem, graph_settler *settler,
                          struct error *error) {
    struct graph *graph = graph_new();
    bool ok = false;
    if (problem->file[0])
        ok = build_from_file(problem, settler, graph, error);
    else if (graph_params(problem)->input_shapes[0] || graph_params(problem)->op_attributes[0] ||
             graph_params(problem)->op_kinds[0] || graph_params(problem)->tensor_properties[0])
        error_set(error,
                  "--in-shapes, --op-attrs, --op-kind and --tensor-property rewrite the file of a "
                  "--case, and no chain");
    else
        ok = notation_build(problem, settler, graph, error) && settle(graph, settler, false, error);
    if (!ok)
        graph_free(graph);
    return ok ? graph : NULL;
}

enum fpmath_mode build_fpmath(const struct problem *problem, const struct graph *graph) {
    const int stated = names_find(problem_fpmath_names(), graph->fpmath);
    return problem->fpmath.mode || stated < 0 ? problem->fpmath.mode : (enum fpmath_mode)stated;
}

bool build_fpmath_applies_to_integers(const struct problem *problem, const struct graph *graph) {
    return problem->fpmath.mode ? problem->fpmath.applies_to_integers
                                : graph->fpmath_applies_to_integers;
}
