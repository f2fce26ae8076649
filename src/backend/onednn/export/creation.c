// Turns a transcript into the declarations and statements that create a case's kernel.
#include <stdlib.h>
#include <string.h>

#include "backend/onednn/export/graph_source.h"
#include "backend/onednn/export/spelling.h"
#include "backend/onednn/export/transcript.h"
#include "backend/source.h"
#include "base/literal.h"

static void add_statement(struct source *source, const char *statement) {
    literal_add_wrapped(&source->creation, statement, 4, 12);
}

static void declare_handles(const struct transcript *transcript, struct source *source) {
    static const char *const types[] = {
        [KIND_NEW_MD] = "dnnl_memory_desc_t",    [KIND_NEW_ATTR] = "dnnl_primitive_attr_t",
        [KIND_NEW_POST_OPS] = "dnnl_post_ops_t", [KIND_NEW_PD] = "dnnl_primitive_desc_t",
        [KIND_NEW_GRAPH] = "dnnl_graph_graph_t", [KIND_NEW_OP] = "dnnl_graph_op_t",
        [KIND_MD] = "const_dnnl_memory_desc_t",
    };
    struct text line = {0};
    for (int kind = 0; kind < COUNT_OF(types); kind++) {
        // Run-time code uses descriptors, so those are at file scope. The helpers declare `pd`.
        const bool is_local = kind != KIND_NEW_MD && kind != KIND_NEW_PD;
        text_clear(&line);
        for (int i = 1; i < transcript->handle_count; i++) {
            const struct handle *handle = &transcript->handles[i];
            if (!handle->is_needed || (int)handle->kind != kind ||
                strcmp(handle->variable, "pd") == 0 || (kind == KIND_NEW_OP && line.length))
                continue;
            if (!line.length)
                text_printf(&line, "%s%s %s", is_local ? "" : "static ", types[kind],
                            handle->variable);
            else
                text_printf(&line, ", %s", handle->variable);
        }
        text_add(&line, line.length ? ";" : "");
        if (is_local)
            add_statement(source, text_string(&line));
        else
            literal_add_wrapped(&source->handles, text_string(&line), 0, 8);
    }
    text_free(&line);
}

// The filter goes by names and not by places, so that it holds on another CPU too.
static void choose_kernel(const struct problem *problem, struct source *source) {
    const struct kernel_filter filter = problem->filter;
    char *names = memory_copy_string(filter.names ? filter.names : "");
    struct text unwanted = {0};
    for (char *cursor = names; cursor;) {
        const char *name = text_next_field(&cursor, ',');
        if (!*name)
            continue;
        text_add(&unwanted, !unwanted.length ? "" : filter.keeps ? " && " : " || ");
        text_add(&unwanted, filter.keeps ? "!strstr(kernel_name(), " : "strstr(kernel_name(), ");
        literal_add_string(&unwanted, name);
        text_add(&unwanted, ")");
    }
    free(names);
    if (problem->kernel_index && unwanted.length)
        text_printf(&source->creation, "    for (int skip = %d; (%s) || skip-- > 0;)\n",
                    problem->kernel_index, unwanted.data);
    else if (problem->kernel_index)
        text_printf(&source->creation, "    for (int i = 0; i < %d; i++)\n", problem->kernel_index);
    else if (unwanted.length)
        text_printf(&source->creation, "    while (%s)\n", unwanted.data);
    if (problem->kernel_index || unwanted.length)
        text_add(&source->creation, "        ASK(dnnl_primitive_desc_next_impl(pd));\n");
    text_free(&unwanted);
}

static void create_primitive(const struct problem *problem, struct source *source) {
    choose_kernel(problem, source);
    add_statement(source, "printf(\"kernel: %s\\n\", kernel_name());");
    if (problem->settings.forbids_reference_kernel)
        text_add(&source->creation, "    if (strstr(kernel_name(), \"ref\"))\n"
                                    "        FAULT(\"this is a reference kernel\\n\");\n");
    add_statement(source, "ASK(dnnl_primitive_create(&primitive, pd));");
}

static void add_calls(const struct transcript *transcript, struct source *source) {
    struct text line = {0};
    for (int i = 0; i < transcript->call_count; i++) {
        const struct recorded_call *call = &transcript->calls[i];
        const struct handle *subject = &transcript->handles[call->subject];
        if (!subject->is_needed)
            continue;
        if (text_starts_with(call->code, "dnnl_graph_op_create") ||
            text_starts_with(call->code, "dnnl_graph_graph_finalize"))
            text_add(&source->creation, "\n");
        text_clear(&line);
        text_printf(&line, call->is_query ? "%s = " : "ASK(", subject->variable);
        transcript_add_code(&line, transcript, call->code);
        text_add(&line, call->is_query ? ";" : ");");
        add_statement(source, line.data);
    }
    text_free(&line);
}

static void describe_arguments(const struct transcript *transcript, const struct problem *problem,
                               const struct signature *signature, struct source *source) {
    const struct handle *handles = transcript->handles;
    for (int i = 0; i < transcript->argument_count; i++) {
        const struct recorded_argument *recorded = &transcript->arguments[i];
        struct source_argument *argument = &source->arguments[recorded->place];
        text_copy(argument->id, sizeof argument->id, recorded->id);
        if (recorded->descriptor)
            text_copy(argument->descriptor, sizeof argument->descriptor,
                      handles[recorded->descriptor].variable);
        else
            text_format(argument->descriptor, sizeof argument->descriptor, "chosen(%s)",
                        recorded->id);
        text_copy(argument->outer, sizeof argument->outer, handles[recorded->outer].variable);
        text_copy(argument->packed, sizeof argument->packed, handles[recorded->packed].variable);
        argument->is_host_scalar =
            signature->at[recorded->place].quantization.mask.policy == POLICY_HOST_SCALAR;
    }
    if (problem->scratchpad == SCRATCHPAD_USER && !backend_uses_graph(problem))
        source->scratchpad =
            (struct source_argument){"DNNL_ARG_SCRATCHPAD", "chosen(DNNL_ARG_SCRATCHPAD)"};
    if (transcript->unread_id)
        spelling_add_argument(&source->unread_id, transcript->unread_id);
    if (transcript->has_workspace)
        source->workspace =
            (struct source_argument){"DNNL_ARG_WORKSPACE", "chosen(DNNL_ARG_WORKSPACE)"};
    if (transcript->has_workspace)
        text_copy(source->forward_pass, sizeof source->forward_pass,
                  handles[transcript->hint].variable);
}

bool source_read(char *text, const struct problem *problem, const struct signature *signature,
                 const char *prefix, struct source *source, struct error *error) {
    struct transcript transcript;
    const bool is_read = transcript_read(text, prefix, &transcript);
    if (is_read) {
        const enum parameter_kind goal = transcript.handles[transcript.goal].kind;
        source->arguments = memory_new((size_t)signature->count, sizeof *source->arguments);
        source->can_execute = transcript.is_ready;
        declare_handles(&transcript, source);
        if (transcript.logical_count)
            graph_source_declare(&transcript, problem, signature, source);
        if (!prefix)
            add_statement(source, "CHECK(dnnl_engine_create(&engine, dnnl_cpu, 0));");
        add_calls(&transcript, source);
        if (goal == KIND_NEW_PD)
            create_primitive(problem, source);
        else if (goal == KIND_NEW_GRAPH && transcript.is_ready)
            graph_source_compile(problem, source);
        describe_arguments(&transcript, problem, signature, source);
    }
    transcript_free(&transcript);
    return is_read || FAIL(error, "the worker could not list the calls that create the kernel");
}

void source_free(struct source *source) {
    text_free(&source->handles);
    text_free(&source->unread_id);
    text_free(&source->creation);
    free(source->arguments);
}
