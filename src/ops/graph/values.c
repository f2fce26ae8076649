#include "ops/graph/values.h"

#include <stdlib.h>

#include "base/memory.h"
#include "graph/build.h"

// An output keeps its values, so later nodes that read it need a copy.
static int count_copies(const struct graph_tensor *tensor) {
    return tensor->is_output + (tensor->consumers > 0);
}

double graph_values_bytes(const struct problem *problem, const struct graph *graph) {
    int *reads = memory_new((size_t)graph->tensor_count, sizeof *reads);
    double held = 0;
    double most = 0;
    for (const struct graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        double unread = 0;
        for (int i = 0; i < node->output_count; i++) {
            const struct graph_tensor *output = &graph->tensors[node->outputs[i]];
            held += count_copies(output) * bounded_bytes(&output->shape);
            unread += count_copies(output) ? 0 : bounded_bytes(&output->shape);
        }
        most = greater(
            most, held + unread +
                      node_values_bytes(graph, node,
                                        build_fpmath(problem, graph) || problem->declared.inputs));
        for (int port = 0; port < node->input_count; port++) {
            const struct graph_tensor *input = graph_input(graph, node, port);
            if (++reads[node->inputs[port]] == input->consumers && input->producer >= 0)
                held -= bounded_bytes(&input->shape);
        }
    }
    free(reads);
    return most;
}

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct uncertain x = bounded_get(core, index);
    *value = x.middle;
    *error = x.radius;
}

static void release(void *core) {
    bounded_free(core);
}

// An output's reference gets its values before they are rounded to its type.
static bool keep_output(struct evaluation *evaluation, int place, struct references *references) {
    static const struct core_type type = {.element = element, .release = release};
    struct bounded *value = &evaluation->values[place];
    struct bounded *kept =
        reference_start(references_add(references, PORT_OUTPUT, place), &type, sizeof *kept,
                        operands_get(evaluation->operands, PORT_OUTPUT, place));
    if (!evaluation->graph->tensors[place].consumers) {
        *kept = *value;
        *value = (struct bounded){0};
        return true;
    }
    if (!bounded_create(kept, &value->middle.shape, false))
        return false;
    memcpy(kept->middle.data, value->middle.data, tensor_bytes(&value->middle));
    memcpy(kept->radius.data, value->radius.data, tensor_bytes(&value->radius));
    return true;
}

// Whether each of a node's results is one of its inputs' values, in the same type. Rounding that
// again changes nothing.
static bool only_moves(const struct graph *graph, const struct graph_node *node) {
    const bool selects = graph_is(node, "Select");
    for (int i = selects; i < node->input_count; i++) {
        if (graph_input(graph, node, i)->dtype != graph->tensors[node->output].dtype)
            return false;
    }
    return selects || graph_is(node, "ReLU") || graph_is(node, "MaxPool") ||
           graph_is_of(node, "concat") || graph_is_of(node, "reorder");
}

// Makes a result what later nodes may read. Attention kernels round a softmax's exponentials before
// they divide them by their sum.
static void round_result(const struct graph *graph, const struct graph_node *node, int place,
                         struct bounded *value) {
    const enum dtype dtype = graph->tensors[place].dtype;
    const struct dtype_info *type = dtype_info(dtype);
    const double roundoff = ldexp(1, -1 - type->mantissa_bits);
    if (graph_is(node, "SoftMax") && place == node->output && type->bits == 16)
        bounded_loosen(value, roundoff, ldexp(roundoff, 1 - type->exponent_bias));
    else if (!only_moves(graph, node))
        bounded_round(value, dtype);
}

static bool finish_node(struct evaluation *evaluation, const struct graph_node *node,
                        struct references *references) {
    for (int i = 0; i < node->output_count; i++) {
        const int place = node->outputs[i];
        const struct graph_tensor *output = &evaluation->graph->tensors[place];
        bounded_narrow(&evaluation->values[place]);
        if (output->is_output && !keep_output(evaluation, place, references))
            return false;
        if (output->consumers)
            round_result(evaluation->graph, node, place, &evaluation->values[place]);
        else
            bounded_free(&evaluation->values[place]);
    }
    return true;
}

bool graph_values_mistaken(const struct graph *graph, const struct operands *operands,
                           struct node_mistake wrong, struct references *references) {
    struct evaluation *evaluation = memory_new(1, sizeof *evaluation);
    int *readers = memory_new((size_t)graph->tensor_count, sizeof *readers);
    struct bounded *values = evaluation->values;
    bool ok = true;
    evaluation->graph = graph;
    evaluation->operands = operands;
    evaluation->wrong = wrong;
    for (int i = 0; i < graph->tensor_count; i++) {
        const struct tensor *input = operands_get(operands, PORT_INPUT, i);
        evaluation->signers[i] = -1;
        if (input)
            values[i] = (struct bounded){*input, .is_borrowed = true};
    }
    for (int i = 0; i < graph->node_count; i++) {
        for (int port = 0; port < graph->nodes[i].input_count; port++)
            readers[graph->nodes[i].inputs[port]]++;
    }
    for (const struct graph_node *node = graph->nodes;
         ok && node < graph->nodes + graph->node_count; node++) {
        ok = node_values_compute(evaluation, node) && finish_node(evaluation, node, references);
        for (int port = 0; port < node->input_count; port++) {
            if (--readers[node->inputs[port]] == 0)
                bounded_free(&values[node->inputs[port]]);
        }
    }
    for (int i = 0; i < graph->tensor_count; i++)
        bounded_free(&values[i]);
    free(readers);
    free(evaluation);
    return ok;
}

bool graph_values_reference(const struct graph *graph, const struct operands *operands,
                            struct references *references) {
    return graph_values_mistaken(graph, operands, (struct node_mistake){0}, references);
}
