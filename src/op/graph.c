// A graph of ops, for the library's graph compiler: a chain around a pooling, or a file.
#include <string.h>

#include "graph/build.h"
#include "op/graph_values.h"
#include "op/op.h"

static bool is_port(const struct graph_tensor *tensor) {
    return tensor->producer < 0 || tensor->is_output;
}

static bool is_unbuilt(const struct problem *problem, struct outcome *outcome) {
    struct graph *graph = problem->graph_file[0] ? build_graph(problem, &(struct error){""}) : NULL;
    int ports = 0;
    for (int i = 0; graph && i < graph->tensor_count; i++)
        ports += is_port(&graph->tensors[i]);
    const bool lacks = graph && (graph->unbuilt[0] || ports > MAX_ARGUMENTS);
    if (lacks)
        outcome_skip(outcome, SKIP_UNBUILT, "%s",
                     graph->unbuilt[0] ? graph->unbuilt
                                       : "the graph has too many inputs and outputs");
    graph_free(graph);
    return lacks;
}

// An argument's index is its tensor's place in the graph.
static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    if (problem->settings.filling == FILLING_NAN)
        return FAIL(error, "--fill=nan is not for graphs, whose ops promise nothing for NaN");
    struct graph *graph = build_graph(problem, error);
    bool ok = graph != NULL;
    signature->outputs = ROLE_BIT(ROLE_GRAPH_OUTPUT);
    for (int i = 0; ok && i < graph->tensor_count; i++) {
        const struct graph_tensor *tensor = &graph->tensors[i];
        const struct shape shape = tensor->shape.rank ? tensor->shape : (struct shape){1, {1}};
        if (!is_port(tensor))
            continue;
        if (signature->count == MAX_ARGUMENTS) {
            ok = FAIL(error, "a graph may have at most %d inputs and outputs", MAX_ARGUMENTS);
            break;
        }
        struct argument *argument =
            signature_add(signature, tensor->is_output ? ROLE_GRAPH_OUTPUT : ROLE_GRAPH_INPUT,
                          tensor->dtype, &shape);
        argument->index = i;
        argument->strides = tensor->strides;
        text_copy(argument->name, sizeof argument->name, tensor->name);
    }
    text_copy(signature->warning, sizeof signature->warning, ok ? graph->warning : "");
    graph_free(graph);
    return ok;
}

static void name_axes(const struct argument *output, const char *names[MAX_RANK]) {
    static const char *const places[MAX_RANK] = {"1st-dimension value", "2nd-dimension value",
                                                 "3rd-dimension value", "4th-dimension value",
                                                 "5th-dimension value"};
    for (int axis = 0; axis < output->shape.rank; axis++)
        names[axis] = places[axis] ? places[axis] : "position";
}

static bool reference(const struct operands *operands, enum role output,
                      struct reference *reference) {
    struct graph *graph = build_graph(operands->problem, &(struct error){""});
    const bool ok = graph && graph_values_reference(
                                 graph, operands, operands->output_index,
                                 operands_get(operands, output, operands->output_index), reference);
    graph_free(graph);
    return ok;
}

static bool parse(char *text, struct problem *problem, struct error *error) {
    return syntax_window.parse(text, problem, error);
}

static void print(struct text *text, const struct problem *problem) {
    if (problem->graph_file[0])
        text_printf(text, "--case=%s", problem->graph_file);
    else
        syntax_window.print(text, problem);
}

static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    return problem->graph_file[0] ? 0 : syntax_window.get_sizes(problem, sizes);
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    syntax_window.set_sizes(problem, sizes);
}

static const struct syntax syntax = {parse, print, get_sizes, set_sizes};

static const struct driver_option options[] = {
    {OPTION_GRAPH_DT}, {OPTION_FORMAT},  {OPTION_CHAIN},      {OPTION_IN_SHAPES},
    {OPTION_OP_ATTRS}, {OPTION_OP_KIND}, {OPTION_PARTITIONS}, {OPTION_FUSE},
    {OPTION_FPMATH},   {OPTION_MB},      {OPTION_NONE},
};

const struct op graph_driver_op = {
    {"graph", "a --chain around a pooling, or --case=FILE.json", "mb2ic16ih14oh7kh3sh2ph1",
     "%engine%", options, &syntax, WINDOW_POOLING},
    .declare = declare,
    .is_unbuilt = is_unbuilt,
    .name_axes = name_axes,
    .reference = reference,
};
