// Guesses at what a wrong partition does. Each is the graph with one mistake put in, and is
// believed only if the wrong output then passes, and no other guess does as well.
#include <inttypes.h>

#include "check/diagnose/hypothesis.h"
#include "ops/graph/lineage.h"
#include "ops/graph/values.h"
#include "ops/table.h"

// Each guess costs a whole reference. This is the most for all together, in elements of tensors.
#define MOST_WORK 1e8

// A guess that changes little could fit an error that is barely over its bound by chance.
#define LEAST_SHARE 3.0

struct guessing {
    struct graph *graph;
    const struct operands *operands;
    int output; // its place in the signature
    struct check_result *check;
    bool is_thorough, only_counts;
    int guesses;
    const struct graph_node *culprit; // of the first guess that fits
    bool is_ambiguous;
};

static bool fits(const struct guessing *guessing, struct node_mistake wrong) {
    struct references references;
    struct judgement judgement = {0};
    references_start(&references, guessing->operands->signature);
    bool ok = graph_values_mistaken(guessing->graph, guessing->operands, wrong, &references);
    if (ok)
        judge_output(references.at[guessing->output],
                     &guessing->operands->tensors[guessing->output], 0, REFERENCE_SCALAR,
                     &judgement);
    ok = ok && !judgement.tally.errors && 2 * judgement.tally.unjudged < judgement.tally.total;
    judge_free(&judgement);
    references_free(&references);
    return ok;
}

// `advice` goes on from the op's id and `kind`. Two guesses with one name still say which op it is.
static void try_guess(struct guessing *guessing, struct node_mistake wrong, const char *kind,
                      const char *diagnosis, const char *advice) {
    char text[sizeof guessing->check->advice];
    guessing->guesses++;
    if (guessing->only_counts || guessing->is_ambiguous || !fits(guessing, wrong))
        return;
    guessing->is_ambiguous =
        guessing->culprit &&
        (guessing->culprit != wrong.node || strcmp(guessing->check->diagnosis, diagnosis) != 0);
    text_format(text, sizeof text, "Op %" PRId64 " (%s)%s", wrong.node->id, kind,
                guessing->culprit ? " is at fault." : advice);
    check_result_diagnose(guessing->check, guessing->is_ambiguous ? "" : diagnosis,
                          guessing->is_ambiguous ? "" : text);
    guessing->culprit = wrong.node;
}

static void try_as(struct guessing *guessing, struct graph_node *node, struct graph_node changed,
                   const char *diagnosis, const char *advice) {
    const struct graph_node original = *node;
    *node = changed;
    try_guess(guessing, (struct node_mistake){node}, original.op->kind, diagnosis, advice);
    *node = original;
}

static void drop_zero_points(struct guessing *guessing, struct graph_node *node) {
    struct graph_node changed = *node;
    if (!json_object_get(node->attributes, "zps"))
        return;
    changed.attributes = json_copy(node->attributes);
    json_object_del(changed.attributes, "zps");
    try_as(guessing, node, changed, "attribute-ignored", " has a zero point that has no effect.");
    json_decref(changed.attributes);
}

static bool is_function(const struct graph_node *node) {
    return graph_is_of(node, "eltwise") && node->input_count == 1;
}

// Whether it maps its first input, element by element, to an output of that shape.
static bool is_step(const struct graph *graph, const struct graph_node *node) {
    return is_function(node) ||
           (graph_is_of(node, "binary") && node->input_count == 2 &&
            !algorithm_is_comparison(node->op->algorithm) &&
            shape_equal(&graph_input(graph, node, 0)->shape, &graph->tensors[node->output].shape));
}

static void drop_step(struct guessing *guessing, struct graph_node *node) {
    struct graph_node changed = *node;
    changed.op = catalog_find("TypeCast");
    changed.input_count = 1;
    try_as(guessing, node, changed, "attribute-ignored", " has no effect.");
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
    if (!earlier || !is_step(graph, earlier) || link->consumers > 1 ||
        graph_input(graph, node, node->input_count - 1)->producer > link->producer)
        return;
    text_format(advice, sizeof advice,
                " is applied before op %" PRId64 " (%s); it must come after.", earlier->id,
                earlier->op->kind);
    exchange(earlier, node);
    try_guess(guessing, (struct node_mistake){earlier}, earlier->op->kind, "wrong-order", advice);
    exchange(earlier, node);
}

static void replace_activation(struct guessing *guessing, struct graph_node *node) {
    static const char *const activations[][2] = {
        {"ReLU"}, {"Sigmoid"}, {"Tanh"}, {"GELU", "gelu_erf"}, {"GELU", "gelu_tanh"}};
    for (int i = 0; i < COUNT_OF(activations); i++) {
        const char *const *row = activations[i];
        struct graph_node changed = *node;
        char advice[64];
        if (graph_is(node, row[0]) &&
            (!row[1] || strcmp(graph_text(node, "mode", "gelu_erf"), row[1]) == 0))
            continue;
        changed.op = catalog_find(row[0]);
        changed.attributes = json_pack("{s:s*}", "mode", row[1]);
        text_format(advice, sizeof advice, " is computed as %s.", row[row[1] != NULL]);
        try_as(guessing, node, changed, "wrong-function", advice);
        json_decref(changed.attributes);
    }
}

// The gate and the up projection of a gated MLP read one source, with weights of one shape.
static void swap_weights(struct guessing *guessing, struct graph_node *node) {
    struct graph *graph = guessing->graph;
    for (struct graph_node *other = graph->nodes; other < node; other++) {
        if (!graph_is(other, "MatMul") || other->inputs[0] != node->inputs[0] ||
            graph_input(graph, node, 1)->producer >= other - graph->nodes ||
            !shape_equal(&graph_input(graph, node, 1)->shape,
                         &graph_input(graph, other, 1)->shape) ||
            graph_flag(node, "transpose_b", false) != graph_flag(other, "transpose_b", false))
            continue;
        struct graph_node changed = *node;
        char advice[96];
        changed.inputs[1] = other->inputs[1];
        other->inputs[1] = node->inputs[1];
        text_format(advice, sizeof advice, " and op %" PRId64 " have each other's weights.",
                    other->id);
        try_as(guessing, node, changed, "swapped-inputs", advice);
        other->inputs[1] = changed.inputs[1];
    }
}

static void exclude_equal(struct guessing *guessing, struct graph_node *node) {
    struct graph_op greater_only = *node->op;
    struct graph_node changed = *node;
    greater_only.algorithm = ALG_GT;
    changed.op = &greater_only;
    try_as(guessing, node, changed, "wrong-mask",
           " is false for equal values, so a causal mask hides one key too many.");
}

static void make_mistakes_of_op(struct guessing *guessing, const struct graph_node *node) {
    const struct mistake *mistakes = node->op->op ? op_find(node->op->op)->mistakes : NULL;
    for (int i = 1; mistakes && mistakes[i].diagnosis; i++) {
        char advice[sizeof guessing->check->advice];
        text_format(advice, sizeof advice, " is at fault. %s", mistakes[i].advice);
        // A loose one is fitted to the op's results, which a graph does not show.
        if (!mistakes[i].is_loose)
            try_guess(guessing, (struct node_mistake){node, i}, node->op->kind,
                      mistakes[i].diagnosis, advice);
    }
}

static void guess_thoroughly(struct guessing *guessing, struct graph_node *node) {
    if (is_function(node))
        replace_activation(guessing, node);
    else if (is_step(guessing->graph, node) &&
             lineage_origin(guessing->graph, node->inputs[1]) >= 0)
        drop_step(guessing, node);
    if (graph_is(node, "GreaterEqual"))
        exclude_equal(guessing, node);
    if (graph_is(node, "MatMul")) {
        swap_weights(guessing, node);
        try_guess(guessing, (struct node_mistake){node, LOSES_LAST_TERM}, "MatMul", "lost-term",
                  " loses the last term of each sum.");
    }
    make_mistakes_of_op(guessing, node);
}

static void guess(struct guessing *guessing) {
    struct graph *graph = guessing->graph;
    guessing->guesses = 0;
    for (struct graph_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        drop_zero_points(guessing, node);
        if (is_function(node))
            drop_step(guessing, node);
        if (is_step(graph, node))
            swap_with_producer(guessing, node);
        if (guessing->is_thorough)
            guess_thoroughly(guessing, node);
    }
}

static bool is_affordable(struct guessing *guessing) {
    double elements = 0;
    for (int i = 0; i < guessing->graph->tensor_count; i++)
        elements += (double)shape_count(&guessing->graph->tensors[i].shape);
    guessing->only_counts = true;
    guess(guessing);
    guessing->only_counts = false;
    return guessing->guesses * elements <= MOST_WORK;
}

void hypotheses_on_graph(const struct operands *operands, int output, struct check_result *check) {
    struct guessing guessing = {graph_copy(operands->signature->graph), operands, output, check,
                                check->error_share >= LEAST_SHARE};
    guessing.is_thorough = guessing.is_thorough && is_affordable(&guessing);
    if (is_affordable(&guessing))
        guess(&guessing);
    graph_free(guessing.graph);
}
