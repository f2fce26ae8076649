#include "export/round.h"

#include "base/literal.h"
#include "export/checks.h"
#include "export/declarations.h"
#include "export/inputs.h"

struct variable round_holder(const struct round *round, int place) {
    struct variable variable;
    text_format(variable.name, sizeof variable.name, "%s%s", round->data->signature.at[place].name,
                round->source->arguments[place].outer[0] ? "_plain" : "");
    return variable;
}

bool round_has_buffer(const struct round *round, int place) {
    return round->source->arguments[place].id[0] &&
           !round->data->signature.at[place].is_overwritten;
}

// New buffers hold the first pattern. Executions take turns with another, since an integer that is
// not written may be right by chance.
const char *round_pattern(const struct round *round) {
    return round->scenario->executions > 1 && !round->scenario->checks_gaps
               ? "execution % 2 ? 0xFFF5 : 0x7FFA"
               : "0xFFF5";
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

// Zero points come first, since data may be centered on them.
static void fill_inputs(struct draft *draft, const struct round *round,
                        const struct case_data *data, struct text *text) {
    const int count = data->signature.count;
    for (int turn = 0; turn < 2 * count; turn++) {
        const int i = turn % count;
        if (argument_has(&data->signature.at[i], PORT_HOLDS_ZERO_POINTS) != (turn < count) ||
            !round_has_buffer(round, i) || !case_data_is_input(data, i))
            continue;
        inputs_add(draft, data, i, round_holder(round, i).name, text);
        reorder_inward(round, i, text);
        if (round->source->arguments[i].is_host_scalar)
            text_printf(text, "make_host_scalar(&%s);\n", data->signature.at[i].name);
    }
    if (!round->source->forward_pass[0] || data->signature.repeats_forward_pass)
        return;
    const char *shift = NULL;
    for (int i = 0; i < count; i++) {
        if (argument_has(&data->signature.at[i], PORT_IS_FORWARD_ONLY))
            shift = data->signature.at[i].name;
    }
    text_printf(text, "run_forward(%s, arguments, COUNT(arguments), %s%s);\n",
                round->source->forward_pass, shift ? "&" : "", shift ? shift : "NULL");
}

static void repeat_forward_pass(const struct round *round, struct text *text) {
    if (round->source->forward_pass[0] && round->data->signature.repeats_forward_pass)
        text_printf(text, "repeat_forward(%s, arguments, COUNT(arguments));\n",
                    round->source->forward_pass);
}

static void fill_old_value(struct draft *draft, const struct argument *output, struct text *text) {
    text_printf(&draft->needs, " stores_%s", dtype_name(output->dtype));
    text_printf(text, "fill(&%s, (double[]){%.17g}, 1);\n", output->name, output->old_value);
}

// A sum post-op may read the old contents as another type than dst has.
static void fill_old_contents(struct draft *draft, const struct round *round, int old, int output,
                              struct statements *statements) {
    const struct signature *signature = &round->data->signature;
    struct variable variable = round_holder(round, output);
    if (signature->at[old].dtype != signature->at[output].dtype) {
        text_printf(&statements->once,
                    "struct tensor old_contents = %s;\nold_contents.type = ", variable.name);
        source_add_type(&statements->once, signature->at[old].dtype);
        text_add(&statements->once, ";\n");
        variable = (struct variable){"old_contents"};
    }
    inputs_add(draft, round->data, old, variable.name, &statements->before_execution);
    reorder_inward(round, output, &statements->before_execution);
}

static void reset_outputs(struct draft *draft, const struct round *round,
                          struct statements *statements) {
    const struct signature *signature = &round->data->signature;
    const int old = signature_old_contents(signature);
    const bool is_used = round->scenario->executions > 1 || round->earlier_data;
    for (int i = 0; i < signature->count; i++) {
        if (!signature->at[i].is_output || !round_has_buffer(round, i))
            continue;
        if (i == signature_first_output(signature) && old >= 0 &&
            case_data_is_input(round->data, old))
            fill_old_contents(draft, round, old, i, statements);
        else if (is_used)
            text_printf(&statements->before_execution, "poison(&%s, %s);\n", signature->at[i].name,
                        round_pattern(round));
        if (signature->at[i].is_accumulated)
            fill_old_value(draft, &signature->at[i], &statements->before_execution);
    }
    if (is_used && round->source->scratchpad.id[0])
        text_printf(&statements->before_execution, "poison(&scratchpad, %s);\n",
                    round_pattern(round));
}

static void set_conditions(const struct round *round, struct text *text) {
    const unsigned conditions = round->scenario->conditions;
    if (round->threads)
        text_printf(text, "set_threads(%d);\n", round->threads);
    if (conditions & (CONDITION_ROUND_UPWARD | CONDITION_FLUSH_TO_ZERO))
        text_printf(text, "set_fp_state(%s, %s);\n",
                    conditions & CONDITION_ROUND_UPWARD ? "FE_UPWARD" : "FE_TONEAREST",
                    conditions & CONDITION_FLUSH_TO_ZERO ? "FLUSH_TO_ZERO" : "0");
}

// Releases the lines.
static void add_lines(struct text *function, struct text *lines, int indent) {
    for (char *cursor = lines->data; cursor && *cursor;)
        literal_add_wrapped(function, text_next_field(&cursor, '\n'), indent, indent + 8);
    text_free(lines);
}

static void add_function(struct text *text, const struct round *round,
                         struct statements *statements) {
    const int executions = round->scenario->executions;
    text_printf(text, "static void %s(void) {\n", round->function);
    add_lines(text, &statements->once, 4);
    if (executions > 1)
        text_printf(text,
                    "    for (int execution = 1; execution <= %d && !faults; execution++) {\n",
                    executions);
    add_lines(text, &statements->before_execution, executions > 1 ? 8 : 4);
    add_lines(text, &statements->after_execution, executions > 1 ? 8 : 4);
    text_add(text, executions > 1 ? "    }\n" : "");
    if (round->releases_buffers)
        text_add(text, "    for (int i = 0; i < COUNT(arguments); i++)\n"
                       "        release(arguments[i].tensor);\n");
    text_add(text, "}\n\n");
}

void round_add(struct draft *draft, const struct round *round) {
    static const char execute[] = "execute(arguments, COUNT(arguments));\n";
    const unsigned conditions = round->scenario->conditions;
    struct statements statements = {0};
    declarations_add(draft, round, &statements.once);
    if (round->earlier_data) {
        fill_inputs(draft, round, round->earlier_data, &statements.once);
        repeat_forward_pass(round, &statements.once);
        text_add(&statements.once, execute);
    }
    fill_inputs(draft, round, round->data, &statements.once);
    reset_outputs(draft, round, &statements);
    repeat_forward_pass(round, &statements.before_execution);
    set_conditions(round, &statements.once);
    if (round->scenario->time_limit_s)
        text_printf(&statements.before_execution, "alarm(%u);\n", round->scenario->time_limit_s);
    if (conditions & CONDITION_SECOND_THREAD)
        text_add(&statements.before_execution, "meet();\n");
    text_add(&statements.before_execution, execute);
    checks_add(draft, round, &statements);
    add_function(&draft->functions, round, &statements);
}
