#include "help/completion.h"

#include <string.h>

#include "commands.h"
#include "ops/table.h"
#include "problem/option_types.h"

static const unsigned char fixed_part[] = {
#include "completion.bash.inc"
};

static bool is_offered(enum option_id id, const struct op *op) {
    return option_get(id)->help && (op ? op_takes(op, id) : option_get(id)->scope != SCOPE_PROBLEM);
}

static void add_options(struct text *text, const struct op *op) {
    text_printf(text, "    %s%s) echo", op ? "--" : "*", op ? op->name : "");
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (is_offered(id, op))
            text_printf(text, " --%s%s", option_get(id)->name,
                        option_get(id)->value_name ? "=" : "");
    }
    text_add(text, " ;;\n");
}

// Adds a space and a word for each value that can be listed, or FILE for a path.
static void add_values(struct text *text, const struct option *option) {
    // Choices past `most` are other spellings of the same.
    const int choices = option->type == &option_choice && option->most > 0 ? (int)option->most
                                                                           : option->choices.count;
    for (int i = 0; i < choices; i++)
        text_printf(text, " %s", names_at(option->choices, i));
    if (option->type == &option_algorithm) {
        for (int algorithm = (int)option->least; algorithm <= (int)option->most; algorithm++)
            text_printf(text, " %s", algorithm_name((enum algorithm)algorithm));
    } else if (option->type == &option_dtype || option->type == &option_dtypes) {
        for (enum dtype dtype = DTYPE_F32; dtype < DTYPE_COUNT; dtype++)
            text_printf(text, " %s", dtype_name(dtype));
    } else if (option->type == &option_path ||
               (option->value_name && strcmp(option->value_name, "FILE") == 0)) {
        text_add(text, " FILE");
    }
}

static void add_values_case(struct text *text, enum option_id id) {
    const struct option *option = option_get(id);
    struct text values = {0};
    add_values(&values, option);
    if (values.length && is_offered(id, NULL)) {
        text_printf(text, "    *--%s) echo%s ;;\n", option->name, values.data);
    } else if (values.length) {
        int takers = 0;
        for (int i = 0; i < op_count(); i++) {
            if (is_offered(id, op_at(i)))
                text_printf(text, "%s--%s--%s", takers++ ? " | " : "    ", op_at(i)->name,
                            option->name);
        }
        if (takers)
            text_printf(text, ") echo%s ;;\n", values.data);
    }
    text_free(&values);
}

void completion_write(struct commands commands, struct text *text) {
    text_add(text, (const char *)fixed_part);
    text_add(text, "\n_dnnprobe_commands() { echo");
    for (int i = 0; i < commands.count; i++)
        text_printf(text, " %s", commands.at[i].name);
    text_add(text, "; }\n\n_dnnprobe_drivers() { echo");
    for (int i = 0; i < op_count(); i++)
        text_printf(text, " --%s", op_at(i)->name);

    text_add(text, "; }\n\n_dnnprobe_options() {\n    case $1 in\n");
    for (int i = 0; i < op_count(); i++)
        add_options(text, op_at(i));
    add_options(text, NULL);

    text_add(text, "    esac\n}\n\n_dnnprobe_values() {\n    case $1$2 in\n");
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id))
        add_values_case(text, id);
    text_add(text, "    esac\n}\n");
}
