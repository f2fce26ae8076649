#include "backend/onednn/export/graph_source.h"

#include <inttypes.h>

#include "backend/onednn/graph/graph_plan.h"
#include "base/literal.h"
#include "graph/params.h"

static void add_list(struct text *text, const char *member, const int64_t *list, int64_t count) {
    text_printf(text, ", .%s = {", member);
    for (int64_t i = 0; i < count; i++)
        text_printf(text, "%s%" PRId64, i ? ", " : "", list[i]);
    text_add(text, "}");
}

// Attention's graph may see a tensor transposed, or with its heads in groups. The program's data
// and messages go by the case's own shape.
static void declare_layout(const struct argument *argument, struct source_argument *spelled,
                           struct source *source) {
    const struct layout layout = lowering_layout(argument);
    struct text line = {0};
    text_format(spelled->descriptor, sizeof spelled->descriptor, "&%s_layout", argument->name);
    text_printf(&line, "static const dnnl_graph_logical_tensor_t %s = LOGICAL(0, ",
                spelled->descriptor + 1);
    source_add_type(&line, argument->dtype);
    text_printf(&line, ", %d", (int)layout.shape.rank);
    add_list(&line, "dims", layout.shape.dims, layout.shape.rank);
    add_list(&line, "layout.strides", layout.strides, layout.shape.rank);
    text_add(&line, ");");
    literal_add_wrapped(&source->handles, line.data, 0, 8);
    text_free(&line);
}

// A kernel may read a whole vector there.
static void add_literal(struct text *line, enum dtype dtype, double value) {
    uint16_t bits = 0;
    if (dtype == DTYPE_S32) {
        text_printf(line, ", .data = (int32_t[16]){%.0f}", value);
    } else if (dtype == DTYPE_F32) {
        text_add(line, ", .data = (float[16]){");
        literal_add_float(line, (float)value);
        text_add(line, "}");
    } else {
        dtype_store(dtype, &bits, 0, 1, &(double){value});
        text_printf(line, ", .data = (uint16_t[32]){%#x /* %g */}", bits, value);
    }
}

static void declare_value(const struct lowering *lowering, const struct signature *signature,
                          const struct recorded_logical *logical, int index,
                          struct source *source) {
    const int tensor = graph_find_tensor(lowering->graph, logical->id);
    const struct graph_tensor *own = &lowering->graph->tensors[tensor];
    struct text line = {0};
    bool is_inner = own->producer >= 0;
    text_printf(&line, "{.logical = %s", logical->code);
    for (int place = 0; place < signature->count; place++) {
        struct source_argument *argument = &source->arguments[place];
        if (lowering->tensors[place] != tensor)
            continue;
        is_inner = false;
        text_format(argument->id, sizeof argument->id, "&values[%d]", index);
        if (!argument->descriptor[0])
            text_format(argument->descriptor, sizeof argument->descriptor, "&values[%d].logical",
                        index);
    }
    for (int i = 0; i < lowering->literal_count; i++) {
        if (lowering->literals[i].tensor == tensor)
            add_literal(&line, own->dtype, lowering->literals[i].value);
    }
    text_add(&line, is_inner ? ", .is_inner = 1}," : "},");
    literal_add_wrapped(&source->handles, line.data, 4, 12);
    text_free(&line);
}

void graph_source_declare(const struct transcript *transcript, const struct problem *problem,
                          const struct signature *signature, struct source *source) {
    struct lowering lowering;
    if (!lowering_make(&lowering, problem, signature, &(struct outcome){0}))
        error_internal("export cannot build the graph that the worker has built");
    for (int i = 0; i < signature->count && !problem_is_graph(problem) && source->can_execute; i++)
        declare_layout(&signature->at[i], &source->arguments[i], source);
    text_add(&source->handles, "static struct value values[] = {\n");
    for (int i = 0; i < transcript->logical_count; i++)
        declare_value(&lowering, signature, &transcript->logicals[i], i, source);
    text_add(&source->handles, "};\n");
    lowering_free(&lowering);
}

// Attention's second kernel is the general one, and the first may be that too.
static bool asks_for_general_kernel(const struct problem *problem) {
    return !problem_is_graph(problem) && problem_allows_kernel(problem, GENERAL_GRAPH_KERNEL) &&
           (problem->kernel_index || !problem_allows_kernel(problem, "sdp_decomp_kernel_t") ||
            !problem_allows_kernel(problem, "sdp_decomp_training_kernel_t"));
}

void graph_source_compile(const struct problem *problem, struct source *source) {
    const int expected = problem_is_graph(problem) ? graph_params(problem)->expected_partitions : 0;
    if (asks_for_general_kernel(problem))
        text_add(&source->creation, "    setenv(\"" FORCING_VARIABLE
                                    "\", \"1\", 1); // for " GENERAL_GRAPH_KERNEL "\n");
    if (!expected)
        text_add(&source->creation, "    compile(graph, values, COUNT(values));\n");
    else
        text_printf(&source->creation,
                    "    if (compile(graph, values, COUNT(values)) != %d)\n"
                    "        FAULT(\"the graph should have %d partition%s\\n\");\n",
                    expected, expected, expected == 1 ? "" : "s");
}
