// A graph of ops, for the library's graph compiler: a chain around a pooling, or a file.
#include <string.h>

#include "base/vector.h"
#include "graph/build.h"
#include "graph/params.h"
#include "ops/common/axes.h"
#include "ops/common/descriptions.h"
#include "ops/graph/data.h"
#include "ops/graph/nodes.h"
#include "ops/graph/random.h"
#include "ops/graph/values.h"
#include "ops/graph/work.h"
#include "problem/named_sizes.h"
#include "problem/op.h"
#include "problem/option_types.h"
#include "ref/reference.h"
#include "ref/references.h"

static bool is_port(const struct graph_tensor *tensor) {
    return tensor->producer < 0 || tensor->is_output;
}

// The modes that check nothing need no reference.
static bool is_skipped(const struct problem *problem, const struct graph *graph) {
    return graph->cannot_run || (graph->unsupported[0] && problem_checks(problem));
}

static bool is_unsupported(const struct problem *problem, struct outcome *outcome) {
    struct graph *graph =
        problem->file[0] ? build_graph(problem, nodes_settle, &(struct error){""}) : NULL;
    const bool lacks = graph && is_skipped(problem, graph) &&
                       !outcome_skip(outcome, SKIP_OWN_LIMIT, "%s", graph->unsupported);
    graph_free(graph);
    return lacks;
}

// An argument's index is its tensor's place in the graph.
static void add_port(const struct graph *graph, int place, struct signature *signature) {
    const struct graph_tensor *tensor = &graph->tensors[place];
    struct shape shape = tensor->shape.rank ? tensor->shape : (struct shape){1, {1}};
    shape.dims[shape.rank - 1] *= 1 + tensor->is_s64;
    struct argument *argument =
        signature_add(signature, tensor->is_output ? PORT_OUTPUT : PORT_INPUT,
                      tensor->is_output ? USE_WRITTEN : USE_READ, tensor->dtype, &shape);
    argument->index = place;
    argument->strides = tensor->is_s64 ? (struct shape){0} : tensor->strides;
    argument->is_on_host = tensor->is_host_scalar;
    text_copy(argument->name, sizeof argument->name, tensor->name);
}

// Even in one partition the library may hold a whole tensor between two ops, and crashes if it
// cannot. The reference runs when the library has finished.
static double count_inner_bytes(const struct problem *problem, const struct graph *graph) {
    double bytes = problem_checks(problem) ? graph_values_bytes(problem, graph) : 0;
    for (const struct graph_tensor *tensor = graph->tensors;
         tensor < graph->tensors + graph->tensor_count; tensor++) {
        if (!is_port(tensor))
            bytes = greater(bytes, (double)shape_count(&tensor->shape) * dtype_size(tensor->dtype));
    }
    return bytes;
}

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct graph *graph = signature->graph = build_graph(problem, nodes_settle, error);
    if (!graph)
        return false;
    signature->release_graph = graph_free;
    if (is_skipped(problem, graph))
        return true;
    if (problem->settings.filling == FILLING_NAN)
        return FAIL(error, "--fill=nan is not for graphs, whose ops promise nothing for NaN");
    signature_reserve(signature, graph->tensor_count);
    for (int i = 0; i < graph->tensor_count; i++) {
        if (is_port(&graph->tensors[i]))
            add_port(graph, i, signature);
    }
    signature->inner_bytes = count_inner_bytes(problem, graph);
    text_copy(signature->warning, sizeof signature->warning, graph->warning);
    return true;
}

static bool reference(const struct operands *operands, struct references *references) {
    return graph_values_reference(operands->signature->graph, operands, references);
}

static bool parse(char *text, struct problem *problem, struct error *error) {
    return syntax_window.parse(text, problem, error);
}

static void print(struct text *text, const struct problem *problem) {
    if (problem->file[0])
        text_printf(text, "--case=%s", problem->file);
    else
        syntax_window.print(text, problem);
}

static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    return problem->file[0] ? 0 : syntax_window.get_sizes(problem, sizes);
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    syntax_window.set_sizes(problem, sizes);
}

static void name_sizes(const struct problem *problem, struct named_sizes *sizes) {
    if (!problem->file[0])
        syntax_window.name_sizes(problem, sizes);
}

static const struct syntax syntax = {parse,     print,      get_sizes,
                                     set_sizes, name_sizes, .is_window = true};

struct graph_cost {
    double operations;
    double steps;      // that the nodes take beside those, as op_estimate_cost counts them
    double port_bytes; // of the graph's inputs and outputs
};

static struct graph_cost count_cost(const struct problem *problem) {
    struct graph *graph = build_graph(problem, nodes_settle, &(struct error){""});
    struct graph_cost cost = {0};
    for (int i = 0; graph && !graph->cannot_run && i < graph->node_count; i++) {
        struct node_problem *node = nodes_problem(graph, &graph->nodes[i]);
        if (node->problem.op) {
            cost.operations += op_operations(&node->problem);
            cost.steps += op_estimate_cost(&node->problem) - op_operations(&node->problem);
        }
        node_problem_free(node);
    }
    for (int i = 0; graph && !graph->cannot_run && i < graph->tensor_count; i++) {
        const struct graph_tensor *tensor = &graph->tensors[i];
        if (is_port(tensor))
            cost.port_bytes += (double)shape_count(&tensor->shape) * dtype_size(tensor->dtype);
    }
    graph_free(graph);
    return cost;
}

// A chain has no op that sums products.
static double count_operations(const struct problem *problem) {
    return problem->file[0] ? count_cost(problem).operations : 0;
}

// The tensors between a file's ops may be far larger than its ports.
static double count_taps(const struct problem *problem) {
    if (!problem->file[0])
        return window_taps(&problem->window);
    const struct graph_cost cost = count_cost(problem);
    return cost.steps / greater(cost.port_bytes, 1);
}

// A chain that loses a step which it needs is no valid case, and is not run.
static bool drop_step(struct problem *problem, int index) {
    char *chain = MUTABLE_PARAMS_OF(problem, graph_params)->chain;
    char *step = chain;
    for (int i = 0; step && i < index; i++)
        step = strchr(step, '+') ? strchr(step, '+') + 1 : NULL;
    if (!step || !strchr(chain, '+'))
        return false;
    const char *end = step + strcspn(step, "+");
    char shorter[PATH_SIZE];
    text_format(shorter, sizeof shorter, "%.*s%s", (int)(step - chain) - !*end, chain,
                end + (*end != '\0'));
    return text_copy(chain, PATH_SIZE, shorter);
}

static const char *const formats[] = {"NCX", "NXC"};

static const struct option types_option = {
    "dt",
    NULL,
    "TYPE",
    "a chain's input type (f32, or u8 before deq); for a file, the type of all its tensors, "
    "or ID:TYPE+...",
    "",
    SCOPE_PROBLEM,
    true,
    PARAMS_FIELD(text, graph_params, types),
    .after = OPTION_DT_SINGLE};

static const struct option format_option = {"format",
                                            NULL,
                                            "FORMAT",
                                            "the order of a chain's dimensions: NCX or NXC",
                                            "NCX",
                                            SCOPE_PROBLEM,
                                            true,
                                            PARAMS_FIELD(choice, graph_params, is_channels_last),
                                            OPTION_CHOICES(formats),
                                            .after = OPTION_INPLACE};

static const struct option chain_option = {
    "chain",
    NULL,
    "STEP+...",
    "deq[:SCALE[:ZP]], maxpool[:FLAG], avgpool[:FLAG], UNARY[:ALPHA[:BETA]], "
    "BINARY[:TYPE[:MASK[:SCALE[:ZP]]]], reshape:SIZES, transpose:ORDER, "
    "softmax[:AXIS], lnorm, reduce_sum[:AXIS] and their like, quant:TYPE[:SCALE[:ZP]]",
    DEFAULT_CHAIN,
    SCOPE_PROBLEM,
    true,
    PARAMS_FIELD(path, graph_params, chain),
    .after = OPTION_INPLACE};

static const struct option shapes_option = {"in-shapes",
                                            NULL,
                                            "ID:SHAPE[*STRIDES]+...",
                                            "new shapes for a file's inputs",
                                            "",
                                            SCOPE_PROBLEM,
                                            true,
                                            PARAMS_FIELD(text, graph_params, input_shapes),
                                            .after = OPTION_INPLACE};

static const struct option attributes_option = {"op-attrs",
                                                NULL,
                                                "ID:NAME:VALUE[*...]+...",
                                                "new attributes for a file's ops",
                                                "",
                                                SCOPE_PROBLEM,
                                                true,
                                                PARAMS_FIELD(text, graph_params, op_attributes),
                                                .after = OPTION_INPLACE};

static const struct option kinds_option = {"op-kind",
                                           NULL,
                                           "ID:KIND+...",
                                           "new kinds for a file's ops",
                                           "",
                                           SCOPE_PROBLEM,
                                           true,
                                           PARAMS_FIELD(text, graph_params, op_kinds),
                                           .after = OPTION_INPLACE};

static const struct option properties_option = {
    "tensor-property",
    NULL,
    "ID:PROPERTY+...",
    "new properties for a file's tensors: undef, variable, constant or host_scalar",
    "",
    SCOPE_PROBLEM,
    true,
    PARAMS_FIELD(text, graph_params, tensor_properties),
    .after = OPTION_INPLACE};

static const struct option partitions_option = {
    "expected-n-partitions",
    NULL,
    "N",
    "fail unless the graph has N partitions; 0 allows any number",
    "0",
    SCOPE_PROBLEM,
    true,
    PARAMS_FIELD(int, graph_params, expected_partitions),
    .most = 1e6,
    .after = OPTION_INPLACE};

static const struct option fuse_option = {"fuse",         NULL,
                                          "BOOL",         "false asks for one op a partition",
                                          "true",         SCOPE_PROBLEM,
                                          true,           PARAMS_FIELD(choice, graph_params, fuses),
                                          OPTION_BOOLEAN, .after = OPTION_INPLACE};

static const struct port ports[] = {
    {PORT_INPUT, "an input of the graph, named as its tensor is", PORT_IS_MANY},
    {PORT_OUTPUT, "an output, named likewise", PORT_IS_MANY},
    {0},
};

static const struct op_option options[] = {
    {.own = &types_option},
    {.own = &format_option},
    {.own = &chain_option},
    {.own = &shapes_option},
    {.own = &attributes_option},
    {.own = &kinds_option},
    {.own = &properties_option},
    {.own = &partitions_option},
    {.own = &fuse_option},
    {OPTION_FPMATH},
    {OPTION_MB},
    {OPTION_NONE},
};

// A kernel is not told the nodes, so it takes only the chains and files that it names.
static void describe(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    const char *slash = strrchr(problem->file, '/');
    const char *file = slash ? slash + 1 : problem->file;
    const bool is_file = *file;
    describe_window(problem, signature, description);
    description_waive(description, fuse_option.name);
    description_waive(description, partitions_option.name);
    description_set_need(description, chain_option.name,
                         is_file ? FEATURE_ABSENT : FEATURE_CLAIMED);
    description_add_text(description, "file", file);
    description_add_value(description, "file", is_file ? file : "none",
                          is_file ? FEATURE_CLAIMED : FEATURE_ABSENT);
    if (is_file)
        description_waive(description, "rank");
}

const struct op graph_as_op = {
    .name = "graph",
    .summary = "a --chain around a pooling, or --case=FILE.json",
    .example = "mb2ic16ih14oh7kh3sh2ph1",
    .csv_columns = "%engine%",
    .ports = ports,
    .options = options,
    .syntax = &syntax,
    .window_kind = WINDOW_POOLING,
    .declare = declare,
    .describe = describe,
    .is_unsupported = is_unsupported,
    .operations = count_operations,
    .name_axes = op_name_axes_by_place,
    .choose_data = graph_choose_data,
    .random_case = graph_random_case,
    .reference = reference,
    .params = PARAMS(graph_params),
    .is_graph = true,
    .taps = count_taps,
    .simplify = drop_step,
    .trim_work = graph_trim_work,
};
