#include "problem/option.h"

#include <string.h>

#include "problem/op.h"
#include "problem/option_table.h"
#include "problem/option_types.h"

static struct {
    int count;
    const struct option *own_rows[MAX_OPTIONS];
    enum option_id successors[MAX_OPTIONS]; // OPTION_NONE where the next shared option follows
} registry = {OPTION_SHARED_COUNT};

const struct option *option_get(enum option_id id) {
    return id < OPTION_SHARED_COUNT ? &option_table[id] : registry.own_rows[id];
}

enum option_id option_next(enum option_id id) {
    if (registry.successors[id])
        return registry.successors[id];
    return id + 1 < OPTION_SHARED_COUNT ? id + 1 : OPTION_NONE;
}

enum option_id option_listed(const struct op_option *entry) {
    for (int id = OPTION_SHARED_COUNT; entry->own && id < registry.count; id++) {
        if (registry.own_rows[id] == entry->own)
            return (enum option_id)id;
    }
    return entry->id;
}

void option_register(const struct op_option *list) {
    for (; list->id || list->own; list++) {
        if (option_listed(list))
            continue;
        if (registry.count == MAX_OPTIONS || !option_changes_problems(list->own->after))
            error_internal("--%s has no place among the options", list->own->name);
        const enum option_id id = (enum option_id)registry.count++;
        enum option_id previous = list->own->after;
        while (option_next(previous) >= OPTION_SHARED_COUNT)
            previous = option_next(previous);
        registry.own_rows[id] = list->own;
        registry.successors[id] = option_next(previous);
        registry.successors[previous] = id;
    }
}

static const struct op_option *find_entry(const struct op *op, enum option_id id) {
    for (const struct op_option *entry = op->options; entry->id || entry->own; entry++) {
        if (entry->own ? entry->own == option_get(id) : entry->id == id)
            return entry;
    }
    return NULL;
}

bool op_takes(const struct op *op, enum option_id id) {
    return option_get(id)->scope != SCOPE_PROBLEM || find_entry(op, id);
}

const char *op_default(const struct op *op, enum option_id id) {
    const struct op_option *option = find_entry(op, id);
    return option && option->default_text ? option->default_text : option_get(id)->default_text;
}

const char *option_first_unsupported(const struct problem *problem) {
    for (const struct option *row = option_table; row < option_table + OPTION_SHARED_COUNT; row++) {
        if (row->type != &option_unsupported)
            continue;
        const char *value = *(const char *const *)((const char *)problem + row->offset);
        if (*value && strcmp(value, row->default_text) != 0)
            return row->name;
    }
    return NULL;
}

bool option_is_in_line(enum option_id id) {
    return option_get(id)->type != NULL;
}

static bool is_spelled(const char *name, const char *spelling) {
    return spelling && *name == *spelling && strcmp(name, spelling) == 0;
}

enum option_id option_named(const char *name, const struct op *op) {
    enum option_id id = OPTION_NONE;
    for (enum option_id row = OPTION_FIRST; row; row = option_next(row)) {
        if (!is_spelled(name, option_get(row)->name) && !is_spelled(name, option_get(row)->alias))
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
    const char *names[MAX_OPTIONS] = {0};
    int count = 0;
    for (enum option_id row = OPTION_FIRST; row; row = option_next(row))
        names[count++] = option_get(row)->name;
    const char *nearest = names_nearest(NAMES(names), name);
    if (nearest)
        return FAIL(error, "unknown option; did you mean --%s?", nearest);
    return FAIL(error, "unknown option; 'dnnprobe help all' lists them");
}

enum option_id option_family(enum option_id id) {
    enum option_id first = OPTION_FIRST;
    while (option_get(first)->name[0] != option_get(id)->name[0] ||
           strcmp(option_get(first)->name, option_get(id)->name) != 0)
        first = option_next(first);
    return first;
}

bool option_names_file(enum option_id id) {
    return option_get(id)->value_name && strcmp(option_get(id)->value_name, "FILE") == 0;
}

bool option_apply(enum option_id id, const char *text, struct problem *problem,
                  struct error *error) {
    // A case must fit on one line.
    if (strpbrk(text, "\r\n"))
        return FAIL(error, "the value has a line break in it");
    const struct option *option = option_get(id);
    if (!*text)
        text = problem->op ? op_default(problem->op, id) : option->default_text;
    return option->type->parse(option, text, (char *)problem + option->offset, error);
}

static enum option_id require(const struct op *op, const char *name) {
    const enum option_id id = option_named(name, op);
    if (!id || !op_takes(op, id))
        error_internal("--%s has no option --%s", op->name, name);
    return id;
}

bool option_set(struct problem *problem, const char *name, const char *text, struct error *error) {
    return option_apply(require(problem->op, name), text, problem, error);
}

int option_int_value(const struct problem *problem, const char *name) {
    const struct option *option = option_get(require(problem->op, name));
    int value = 0;
    if (option->size != sizeof value)
        error_internal("--%s is no int", name);
    memcpy(&value, (const char *)problem + option->offset, sizeof value);
    return value;
}

void option_print(struct text *text, enum option_id id, const struct problem *problem) {
    const struct option *option = option_get(id);
    option->type->print(option, (const char *)problem + option->offset, text);
}
