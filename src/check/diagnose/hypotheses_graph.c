// Guesses at what a wrong partition does. Each is the graph with one mistake put in, and is
// believed only if every output then passes.
#include <inttypes.h>

#include "check/diagnose/hypothesis.h"
#include "ops/graph/values.h"

// Each guess costs a whole reference.
#define MOST_WORK 1e8

struct guessing {
    struct graph *graph;
    const struct operands *operands;
    int output; // its place in the signature
    int matches;
    struct check_result *check;
};

static void try_guess(struct guessing *guessing, const char *diagnosis, const char *advice) {
    struct references references;
    struct judgement judgement = {0};
    references_start(&references, guessing->operands->signature);
    const bool is_built = graph_values_reference(guessing->graph, guessing->operands, &references);
    if (is_built)
        judge_output(references.at[guessing->output],
                     &guessing->operands->tensors[guessing->output], 0, REFERENCE_SCALAR,
                     &judgement);
    if (is_built && !judgement.tally.errors &&
        2 * judgement.tally.unjudged < judgement.tally.total && !guessing->matches++)
        check_result_diagnose(guessing->check, diagnosis, advice);
    judge_free(&judgement);
    references_free(&references);
}

static void drop_zero_points(struct guessing *guessing, struct graph_node *node) {
    json_t *zero_points = json_incref(json_object_get(node->attributes, "zps"));
    char advice[160];
    if (!zero_points)
        return;
    text_format(advice, sizeof advice, "The zero point of op %" PRId64 " (%s) has no effect.",
                node->id, node->op->kind);
    json_object_del(node->attributes, "zps");
    try_guess(guessing, "attribute-ignored", advice);
    json_object_set_new(node->attributes, "zps", zero_points);
}

static void drop_function(struct guessing *guessing, struct graph_node *node) {
    const struct graph_op *op = node->op;
    char advice[160];
    text_format(advice, sizeof advice, "Op %" PRId64 " (%s) has no effect.", node->id, op->kind);
    node->op = catalog_find("TypeCast");
    try_guess(guessing, "attribute-ignored", advice);
    node->op = op;
}

// Everything but the tensors that link the two.
static void exchange(struct graph_node *a, struct graph_node *b) {
    const struct graph_node first = *a;
    const struct graph_node second = *b;
    *a = second;
    *b = first;
    a->inputs[0] = first.inputs[0];
    a->output = first.output;
    b->inputs[0] = second.inputs[0];
    b->output = second.output;
}

static void swap_with_producer(struct guessing *guessing, struct graph_node *node) {
    struct graph *graph = guessing->graph;
    const struct graph_tensor *link = graph_input(graph, node, 0);
    struct graph_node *earlier = link->producer < 0 ? NULL : &graph->nodes[link->producer];
    char advice[160];
    if (!earlier || earlier->op->class > CLASS_BINARY || link->consumers > 1 ||
        graph_input(graph, node, node->input_count - 1)->producer > link->producer ||
        !shape_equal(&graph_input(graph, earlier, 0)->shape, &graph->tensors[node->output].shape))
        return;
    text_format(advice, sizeof advice,
                "Op %" PRId64 " (%s) is applied before op %" PRId64 " (%s); it must come after.",
                node->id, node->op->kind, earlier->id, earlier->op->kind);
    exchange(earlier, node);
    try_guess(guessing, "wrong-order", advice);
    exchange(earlier, node);
}

void hypotheses_on_graph(const struct operands *operands, int output, struct check_result *check) {
    struct guessing guessing = {graph_copy(operands->signature->graph), operands, output, 0, check};
    const double nodes = guessing.graph->node_count;
    const bool is_affordable =
        nodes * nodes * signature_bytes(operands->signature, false) <= MOST_WORK;
    for (int i = 0; is_affordable && i < (int)nodes; i++) {
        struct graph_node *node = &guessing.graph->nodes[i];
        drop_zero_points(&guessing, node);
        if (node->op->class == CLASS_UNARY)
            drop_function(&guessing, node);
        if (node->op->class <= CLASS_BINARY)
            swap_with_producer(&guessing, node);
    }
    if (guessing.matches > 1)
        check_result_diagnose(check, "", "");
    graph_free(guessing.graph);
}
