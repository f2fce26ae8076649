#include "input/log/unsupported_call.h"

#include <ctype.h>
#include <string.h>

#include "problem/op.h"

// All of a line's words together have to fit in a problem's `verbatim`.
enum { LONGEST_VALUE = 240, LONGEST_OPTIONS = 500 };

// The options name the types and the tags of the inputs, and then those of dst.
static const struct foreign_driver {
    const char *primitive, *name;
    const char *options[4];
} drivers[] = {
    {"batch_normalization", "bnorm", {"dt", "tag"}},
    {"group_normalization", "gnorm", {"dt", "tag"}},
    {"layer_normalization", "lnorm", {"dt", "tag"}},
    {"layer_normalization_v2", "lnorm", {"dt", "tag"}},
    {"lrn", "lrn", {"dt", "tag"}},
    {"shuffle", "shuffle", {"dt", "tag"}},
    {"zero_pad", "zeropad", {"dt", "tag"}},
    {"softmax", "softmax", {"sdt", "stag", "ddt", "dtag"}},
    {"softmax_v2", "softmax", {"sdt", "stag", "ddt", "dtag"}},
    {"logsoftmax", "softmax", {"sdt", "stag", "ddt", "dtag"}},
    {"concat", "concat", {"sdt", "stag", "ddt", "dtag"}},
    {"sum", "sum", {"sdt", "stag", "ddt", "dtag"}},
    {"reduction", "reduction", {"sdt", "stag", "ddt", "dtag"}},
    {"resampling", "resampling", {"sdt", "tag", "ddt"}},
    {"prelu", "prelu", {"sdt", "stag"}},
    {"rnn", "rnn"},
    {"sdpa", "sdpa"},
};

const char *record_direction(const struct log_record *record) {
    static const struct {
        const char *logged, *name;
    } directions[] = {
        {"forward_training", "FWD_D"}, {"forward_inference", "FWD_I"}, {"forward_scoring", "FWD_I"},
        {"backward_data", "BWD_D"},    {"backward_weights", "BWD_W"},  {"backward", "BWD_DW"},
    };
    const int row = names_find(NAMES_IN(directions, logged), record->fields[FIELD_DIRECTION]);
    return row < 0 ? "" : directions[row].name;
}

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

static void add_tensors(struct text *line, const struct foreign_driver *driver,
                        const struct logged_tensors *tensors) {
    struct text dtypes = {0};
    struct text tags = {0};
    const struct logged_tensor *dst = tensors_find(tensors, "dst", 0);
    for (int i = 0; i < tensors->count; i++) {
        const struct logged_tensor *tensor = &tensors->at[i];
        if (i && strcmp(tensor->name, "src") != 0 && strcmp(tensor->name, "wei") != 0)
            continue;
        if (!i || strcmp(driver->name, "concat") != 0)
            text_printf(&dtypes, "%s%s", i ? ":" : "", tensor->dtype);
        text_printf(&tags, "%s%s", i ? ":" : "", tensor->tag);
    }
    add_text(line, driver->options[0], text_string(&dtypes));
    add_text(line, driver->options[1], text_string(&tags));
    add_text(line, driver->options[2], dst ? dst->dtype : "");
    add_text(line, driver->options[3], !dst ? "" : dst->was_any ? "any" : dst->tag);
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
    const int row = names_find(NAMES_IN(drivers, primitive), fields[FIELD_PRIMITIVE]);
    const char *problem = fields[record->is_partition ? FIELD_TENSORS : FIELD_PROBLEM];
    text_printf(line, "--%s", row < 0 ? OP_LOGGED : drivers[row].name);
    add_text(line, "primitive", row < 0 ? fields[FIELD_PRIMITIVE] : "");
    add_text(line, "dir", record_direction(record));
    if (strcmp(fields[FIELD_PRIMITIVE], "logsoftmax") == 0)
        add_text(line, "alg", "softmax_log");
    add_auxiliary(line, fields[FIELD_AUXILIARY]);
    if (row >= 0) {
        add_tensors(line, &drivers[row], tensors);
    } else if (record->is_partition) {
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
