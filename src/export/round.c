#include "export/round.h"

#include <string.h>

#include "base/literal.h"
#include "export/expected.h"
#include "export/inputs.h"

// The statements of a round, one a line, by when they run.
struct statements {
    struct text declarations, once, before, after;
};

struct variable {
    char name[48];
};

// The variable with a tensor's values, which a reorder may separate from the kernel's.
static struct variable holder_of(const struct round *round, int place) {
    struct variable variable;
    text_format(variable.name, sizeof variable.name, "%s%s", round->data->signature.at[place].name,
                round->source->arguments[place].outer[0] ? "_plain" : "");
    return variable;
}

static bool has_buffer(const struct round *round, int place) {
    return round->source->arguments[place].id[0] &&
           !round->data->signature.at[place].is_overwritten;
}

static void note_layout(struct draft *draft, const struct round *round, int place) {
    const struct argument *argument = &round->data->signature.at[place];
    const bool has_tag = !argument->strides.rank && !problem_is_graph(round->data->problem);
    const bool has_blocks =
        has_tag && (tag_is_any(&argument->tag) || strpbrk(argument->tag.text, "123456789"));
    const bool is_row_major = !argument->strides.rank &&
                              text_starts_with("abcdefghijkl", argument->held.text) &&
                              (!has_tag || text_starts_with("abcdefghijkl", argument->tag.text));
    if (has_blocks)
        draft_need(draft, "has_blocks");
    if (!is_row_major)
        draft_need(draft, "has_strides");
    if (dtype_info(argument->dtype)->bits == 4)
        draft_need(draft, "has_4_bits");
}

static void declare(struct text *text, const char *name, const char *suffix,
                    const char *descriptor) {
    if (*descriptor)
        text_printf(text, "struct tensor %s%s = make_tensor(\"%s\", %s);\n", name, suffix, name,
                    descriptor);
}

static void declare_tensors(struct draft *draft, const struct round *round, struct text *text) {
    const struct signature *signature = &round->data->signature;
    const struct source *source = round->source;
    for (int i = 0; i < signature->count; i++) {
        if (!has_buffer(round, i))
            continue;
        note_layout(draft, round, i);
        declare(text, signature->at[i].name, "", source->arguments[i].descriptor);
        declare(text, signature->at[i].name, "_plain", source->arguments[i].outer);
        declare(text, signature->at[i].name, "_packed", source->arguments[i].packed);
    }
    declare(text, "scratchpad", "", source->scratchpad.descriptor);
    declare(text, "workspace", "", source->workspace.descriptor);

    text_add(text, "const struct argument arguments[] = {\n");
    for (int i = 0; i < signature->count; i++) {
        if (source->arguments[i].id[0])
            text_printf(text, "    {%s, &%s},%s\n", source->arguments[i].id,
                        has_buffer(round, i) ? signature->at[i].name
                                             : signature_output(signature)->name,
                        has_buffer(round, i) ? "" : " // in place");
    }
    if (source->scratchpad.id[0])
        text_printf(text, "    {%s, &scratchpad},\n", source->scratchpad.id);
    if (source->workspace.id[0])
        text_printf(text, "    {%s, &workspace},\n", source->workspace.id);
    text_add(text, "};\n");
}

static void reorder_inward(const struct round *round, int place, struct text *text) {
    const struct source_argument *argument = &round->source->arguments[place];
    const char *name = round->data->signature.at[place].name;
    if (argument->packed[0])
        text_printf(text, "reorder(&%s_plain, &%s_packed);\nreorder(&%s_packed, &%s);\n", name,
                    name, name, name);
    else if (argument->outer[0])
        text_printf(text, "reorder(&%s_plain, &%s);\n", name, name);
}

static void fill_inputs(struct draft *draft, const struct round *round, struct text *text) {
    const struct signature *signature = &round->data->signature;
    for (int i = 0; i < signature->count; i++) {
        if (!has_buffer(round, i) || !case_data_is_input(round->data, i))
            continue;
        inputs_add(draft, round->data, i, round->prefix, holder_of(round, i).name, text);
        reorder_inward(round, i, text);
        if (round->source->arguments[i].is_host_scalar)
            text_printf(text, "make_host_scalar(&%s);\n", signature->at[i].name);
    }
    if (round->source->forward_pass[0])
        text_printf(text, "run_forward(%s, &src, &workspace);\n", round->source->forward_pass);
}

// A sum post-op may read the old contents as another type than dst has.
static void fill_old_contents(struct draft *draft, const struct round *round, int old, int output,
                              struct statements *statements) {
    const struct signature *signature = &round->data->signature;
    struct variable variable = holder_of(round, output);
    if (signature->at[old].dtype != signature->at[output].dtype) {
        text_printf(&statements->once,
                    "struct tensor old_contents = %s;\nold_contents.type = ", variable.name);
        source_add_type(&statements->once, signature->at[old].dtype);
        text_add(&statements->once, ";\n");
        variable = (struct variable){"old_contents"};
    }
    inputs_add(draft, round->data, old, round->prefix, variable.name, &statements->before);
    reorder_inward(round, output, &statements->before);
}

// New buffers hold the first pattern. Executions take turns with another, since an integer that is
// not written may be right by chance.
static const char *pattern_of(const struct round *round) {
    return round->scenario && round->scenario->executions > 1 && !round->scenario->checks_gaps
               ? "execution % 2 ? 0xFFF5 : 0x7FFA"
               : "0xFFF5";
}

static void reset_outputs(struct draft *draft, const struct round *round,
                          struct statements *statements) {
    const struct signature *signature = &round->data->signature;
    const int old = signature_old_contents(signature);
    const bool repeats = round->scenario && round->scenario->executions > 1;
    for (int i = 0; i < signature->count; i++) {
        if (!signature->at[i].is_output || !has_buffer(round, i))
            continue;
        if (i == signature_first_output(signature) && old >= 0 &&
            case_data_is_input(round->data, old))
            fill_old_contents(draft, round, old, i, statements);
        else if (repeats)
            text_printf(&statements->before, "poison(&%s, %s);\n", signature->at[i].name,
                        pattern_of(round));
    }
    if (repeats && round->source->scratchpad.id[0])
        text_printf(&statements->before, "poison(&scratchpad, %s);\n", pattern_of(round));
}

static void check_output(struct draft *draft, const struct round *round, int place,
                         struct statements *statements) {
    const struct scenario *scenario = round->scenario;
    const char *name = round->data->signature.at[place].name;
    const struct variable holder = holder_of(round, place);
    const bool is_named = strcmp(round->check->tensor, name) == 0;
    struct text *after = &statements->after;
    if (round->source->arguments[place].outer[0])
        text_printf(after, "reorder(&%s, &%s);\n", name, holder.name);
    const double widest =
        expected_add(draft, round->data, place, round->check, round->prefix, holder.name, after);
    if (scenario->checks_repeats) {
        // A race may strike outside the sample. Right results differ by a range's width at most.
        const double step = dtype_is_integer(round->data->signature.at[place].dtype) ? 1.5 : 0;
        text_printf(&statements->once, "struct tensor first_%s = {0};\n", name);
        text_printf(after, "check_repeats(&%s, &first_%s, execution, %.2g);\n", holder.name, name,
                    scenario->repeats_exactly ? 0 : 4 * widest + step);
    }
    if (scenario->checks_padding && is_named) {
        draft_need(draft, "has_blocks has_strides");
        text_printf(after, "check_padding(&%s);\n", holder.name);
    }
    if (scenario->checks_gaps && is_named)
        text_printf(after, "check_gaps(&%s, %s);\n", holder.name, pattern_of(round));
}

static void check_buffers(struct draft *draft, const struct round *round,
                          struct statements *statements) {
    const struct signature *signature = &round->data->signature;
    if (round->scenario->checks_margins)
        text_add(&statements->after, "for (int i = 0; i < COUNT(arguments); i++)\n"
                                     "    check_margins(arguments[i].tensor);\n");
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        if (!has_buffer(round, i) || shape_count(&argument->shape) == 0)
            continue;
        if (argument->is_output) {
            check_output(draft, round, i, statements);
        } else if (round->scenario->checks_inputs &&
                   strcmp(round->check->tensor, argument->name) == 0) {
            text_printf(&statements->once, "const uint64_t before = checksum(&%s);\n",
                        argument->name);
            text_printf(&statements->after,
                        "if (checksum(&%s) != before)\n"
                        "    FAULT(\"the kernel changed its input %s\\n\");\n",
                        argument->name, argument->name);
        }
    }
}

// Releases the lines.
static void add_lines(struct text *function, struct text *lines, int indent) {
    for (char *cursor = lines->data; cursor && *cursor;)
        literal_add_wrapped(function, text_next_field(&cursor, '\n'), indent, indent + 8);
    text_free(lines);
}

static void add_execution(const struct problem *problem, struct text *text) {
    if (problem->execution_threads)
        text_printf(text, "set_threads(%d);\n", problem->execution_threads);
    text_add(text, "execute(arguments, COUNT(arguments));\n");
}

void round_add(struct draft *draft, const struct round *round) {
    struct statements statements = {0};
    struct text *function = &draft->functions;
    const int executions = round->scenario ? round->scenario->executions : 1;
    declare_tensors(draft, round, &statements.declarations);
    fill_inputs(draft, round, &statements.once);
    reset_outputs(draft, round, &statements);
    add_execution(round->data->problem, &statements.before);
    if (round->scenario)
        check_buffers(draft, round, &statements);

    text_printf(function, "static void %s(void) {\n", round->function);
    add_lines(function, &statements.declarations, 4);
    add_lines(function, &statements.once, 4);
    if (executions > 1)
        text_printf(function,
                    "    for (int execution = 1; execution <= %d && !faults; execution++) {\n",
                    executions);
    add_lines(function, &statements.before, executions > 1 ? 8 : 4);
    add_lines(function, &statements.after, executions > 1 ? 8 : 4);
    text_add(function, executions > 1 ? "    }\n}\n\n" : "}\n\n");
}
