#include "input/log/unsupported_call.h"

#include <ctype.h>
#include <string.h>

#include "ops/table.h"

// The line only names a skipped call in reports, so it is cut to a length that can be read.
enum { LONGEST_VALUE = 240, LONGEST_OPTIONS = 500 };

// The log's text becomes part of one word that needs no quotes.
static void add_value(struct text *line, const char *value, size_t length) {
    for (size_t i = 0; i < length && i < LONGEST_VALUE; i++) {
        const bool is_plain = isalnum((unsigned char)value[i]) || strchr("_-:.*", value[i]);
        text_add_bytes(line, is_plain ? value + i : "+", 1);
    }
}

static void add_option(struct text *line, const char *name, const char *value, size_t length) {
    if (!name || !length || line->length > LONGEST_OPTIONS)
        return;
    text_printf(line, " --%s=", name);
    add_value(line, value, length);
}

static void add_text(struct text *line, const char *name, const char *value) {
    add_option(line, name, value, strlen(value));
}

static void add_tensors(struct text *line, const char *const *options,
                        const struct logged_tensors *tensors) {
    struct text dtypes = {0};
    struct text tags = {0};
    const struct logged_tensor *dst = tensors_find(tensors, "dst", 0);
    for (int i = 0; i < tensors->count; i++) {
        const struct logged_tensor *tensor = &tensors->at[i];
        if (i && strcmp(tensor->name, "src") != 0 && strcmp(tensor->name, "wei") != 0)
            continue;
        text_printf(&dtypes, "%s%s", i ? ":" : "", tensor->dtype);
        text_printf(&tags, "%s%s", i ? ":" : "", tensor->tag);
    }
    add_text(line, options[0], text_string(&dtypes));
    add_text(line, options[1], text_string(&tags));
    add_text(line, options[2], dst ? dst->dtype : "");
    add_text(line, options[3], !dst ? "" : dst->was_any ? "any" : dst->tag);
    text_free(&dtypes);
    text_free(&tags);
}

// Only these keys become options: a log must not be able to name one of dnnprobe's settings.
static void add_auxiliary(struct text *line, const char *text) {
    static const char *const keys[] = {"alg", "axis", "flags",     "group",
                                       "p",   "eps",  "direction", "activation"};
    for (; *text; text += strspn(text, " ")) {
        const size_t length = strcspn(text, " ");
        const size_t name = strcspn(text, ": ");
        for (int i = 0; name < length && i < COUNT_OF(keys); i++) {
            if (strlen(keys[i]) == name && text_starts_with(text, keys[i]))
                add_option(line, keys[i], text + name + 1, length - name - 1);
        }
        text += length;
    }
}

void unsupported_call_print(struct text *line, const struct log_record *record,
                            const struct logged_tensors *tensors) {
    const char *const *fields = record->fields;
    const struct op *op = op_for_logged(fields[FIELD_PRIMITIVE]);
    const char *const *options = op_missing_tensor_options(op);
    const bool lists_ops = record->is_partition && !op;
    const char *problem = fields[lists_ops ? FIELD_TENSORS : FIELD_PROBLEM];
    text_printf(line, "--%s", op && options ? op->name : OP_LOGGED);
    add_text(line, "primitive", options ? "" : fields[FIELD_PRIMITIVE]);
    add_text(line, "dir", record_direction(record));
    if (strcmp(fields[FIELD_PRIMITIVE], "logsoftmax") == 0)
        add_text(line, "alg", "softmax_log");
    add_auxiliary(line, fields[FIELD_AUXILIARY]);
    if (options) {
        add_tensors(line, options, tensors);
    } else if (lists_ops) {
        add_text(line, "ops", fields[FIELD_PROBLEM]);
    } else {
        add_text(line, "tensors", fields[FIELD_TENSORS]);
        add_text(line, "attributes", fields[FIELD_ATTRIBUTES]);
    }
    // No name of an option or a driver has a digit, so this cannot be taken for one.
    const bool has_sizes = isalnum((unsigned char)*problem) && strpbrk(problem, "0123456789");
    text_add(line, has_sizes ? " " : " _");
    add_value(line, problem, strlen(problem));
}

void unsupported_call_print_unknown(struct text *line, const char *primitive) {
    text_add(line, "--" OP_LOGGED);
    add_text(line, "primitive", primitive);
    text_add(line, " unknown");
}
