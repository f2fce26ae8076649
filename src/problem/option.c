#include "problem/option.h"

#include <string.h>

#include "problem/op.h"
#include "problem/option_table.h"
#include "problem/option_types.h"

const struct option *option_get(enum option_id id) {
    return &option_table[id];
}

static const struct op_option *find_row(const struct op *op, enum option_id id) {
    for (const struct op_option *option = op->options; option->id; option++) {
        if (option->id == id)
            return option;
    }
    return NULL;
}

bool op_takes(const struct op *op, enum option_id id) {
    return option_get(id)->scope != SCOPE_PROBLEM || find_row(op, id);
}

const char *op_default(const struct op *op, enum option_id id) {
    const struct op_option *option = find_row(op, id);
    return option && option->default_text ? option->default_text : option_get(id)->default_text;
}

const char *option_first_unsupported(const struct problem *problem) {
    for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT; id++) {
        const char *value = (const char *)problem + option_table[id].offset;
        if (option_table[id].type == &option_unsupported && *value &&
            strcmp(value, option_table[id].default_text) != 0)
            return option_table[id].name;
    }
    return NULL;
}

bool option_is_in_line(enum option_id id) {
    return option_table[id].type != NULL;
}

static bool is_spelled(const char *name, const char *spelling) {
    return spelling && *name == *spelling && strcmp(name, spelling) == 0;
}

enum option_id option_named(const char *name, const struct op *op) {
    enum option_id id = OPTION_NONE;
    for (enum option_id row = OPTION_FIRST; row < OPTION_COUNT; row++) {
        if (!is_spelled(name, option_table[row].name) && !is_spelled(name, option_table[row].alias))
            continue;
        if (!op || op_takes(op, row))
            return row;
        id = id ? id : row;
    }
    return id;
}

bool option_find(const char *name, const struct op *op, enum option_id *id, struct error *error) {
    *id = option_named(name, op);
    if (*id)
        return true;
    const char *nearest = names_nearest(NAMES_IN(option_table, name), name);
    if (nearest)
        return FAIL(error, "unknown option; did you mean --%s?", nearest);
    return FAIL(error, "unknown option; dnnprobe --help lists them");
}

enum option_id option_family(enum option_id id) {
    enum option_id first = OPTION_FIRST;
    while (option_table[first].name[0] != option_table[id].name[0] ||
           strcmp(option_table[first].name, option_table[id].name) != 0)
        first++;
    return first;
}

bool option_names_file(enum option_id id) {
    return option_table[id].value_name && strcmp(option_table[id].value_name, "FILE") == 0;
}

bool option_apply(enum option_id id, const char *text, struct problem *problem,
                  struct error *error) {
    // A case must fit on one line.
    if (strpbrk(text, "\r\n"))
        return FAIL(error, "the value has a line break in it");
    const struct option *option = &option_table[id];
    if (!*text)
        text = problem->op ? op_default(problem->op, id) : option->default_text;
    return option->type->parse(option, text, (char *)problem + option->offset, error);
}

void option_print(struct text *text, enum option_id id, const struct problem *problem) {
    const struct option *option = &option_table[id];
    option->type->print(option, (const char *)problem + option->offset, text);
}
