#include "export/checks.h"

#include <string.h>

#include "export/expected.h"

static bool is_named(const struct round *round, int place) {
    return strcmp(round->check->tensor, round->data->signature.at[place].name) == 0;
}

static void check_values(struct draft *draft, const struct round *round, int place,
                         struct statements *statements) {
    const struct argument *output = &round->data->signature.at[place];
    const struct variable holder = round_holder(round, place);
    const double widest = expected_add(draft, round->data, place, round->check, holder.name,
                                       &statements->after_execution);
    if (!round->scenario->checks_repeats)
        return;
    // A race may strike outside the sample. Right results differ by a range's width at most.
    const double slack = 4 * widest + (dtype_is_integer(output->dtype) ? 1.5 : 0);
    text_printf(&statements->once, "struct tensor first_%s = {0};\n", output->name);
    text_printf(&statements->after_execution, "check_repeats(&%s, &first_%s, execution, %.2g);\n",
                holder.name, output->name, round->scenario->repeats_exactly ? 0 : slack);
}

static void check_output(struct draft *draft, const struct round *round, int place,
                         struct statements *statements) {
    const struct scenario *scenario = round->scenario;
    const struct variable holder = round_holder(round, place);
    struct text *after = &statements->after_execution;
    if (round->source->arguments[place].outer[0])
        text_printf(after, "reorder(&%s, &%s);\n", round->data->signature.at[place].name,
                    holder.name);
    if (scenario->checks_values)
        check_values(draft, round, place, statements);
    if (scenario->checks_padding && is_named(round, place)) {
        draft_need(draft, "has_blocks has_strides");
        text_printf(after, "check_padding(&%s);\n", holder.name);
    }
    if (scenario->checks_gaps && is_named(round, place))
        text_printf(after, "check_gaps(&%s, %s);\n", holder.name, round_pattern(round));
}

static void check_input(const char *name, struct statements *statements) {
    text_printf(&statements->once, "const uint64_t before = checksum(&%s);\n", name);
    text_printf(&statements->after_execution,
                "if (checksum(&%s) != before)\n"
                "    FAULT(\"the kernel changed its input %s\\n\");\n",
                name, name);
}

static void check_memory(struct draft *draft, const struct round *round,
                         struct statements *statements) {
    const struct scenario *scenario = round->scenario;
    static const char each[] = "for (int i = 0; i < COUNT(arguments); i++)\n";
    if (scenario->checks_margins)
        text_printf(&statements->after_execution, "%s    check_margins(arguments[i].tensor);\n",
                    each);
    if (scenario->fences_all) {
        text_printf(&statements->once, "%s    fence(arguments[i].tensor);\n", each);
        draft_need(draft, "fences_heap");
    }
    if (scenario->fences_one && strcmp(round->check->tensor, "the scratchpad") == 0)
        text_add(&statements->once, "fence(&scratchpad);\n");
    if (scenario->fences_one && strcmp(round->check->tensor, "the workspace") == 0)
        text_add(&statements->once, "fence(&workspace);\n");
}

void checks_add(struct draft *draft, const struct round *round, struct statements *statements) {
    const struct signature *signature = &round->data->signature;
    check_memory(draft, round, statements);
    if (round->scenario->checks_fp_state) {
        text_add(&statements->once, "const unsigned state = fp_state();\n");
        text_add(&statements->after_execution, "check_fp_state(state, \"executing\");\n");
    }
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        if (!round_has_buffer(round, i))
            continue;
        if (round->scenario->fences_one && is_named(round, i))
            text_printf(&statements->once, "fence(&%s);\n", argument->name);
        if (argument->is_output && shape_count(&argument->shape) > 0)
            check_output(draft, round, i, statements);
        else if (round->scenario->checks_input && is_named(round, i))
            check_input(argument->name, statements);
    }
}
