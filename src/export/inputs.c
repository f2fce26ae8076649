#include "export/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/literal.h"
#include "export/rule.h"

// A list of more values than this is longer than the generator.
enum { MOST_LISTED = 256, LONGEST_PERIOD = 2048 };

// The length of the shortest start of the tensor that the rest repeats.
static int64_t find_period(const struct tensor *tensor) {
    const int64_t count = shape_count(&tensor->shape);
    const size_t size = (size_t)dtype_size(tensor->dtype);
    for (int64_t period = 1; period <= LONGEST_PERIOD && 2 * period <= count; period++) {
        if (memcmp(tensor->data, (const char *)tensor->data + (size_t)period * size,
                   (size_t)(count - period) * size) == 0)
            return period;
    }
    return count;
}

static bool is_generated(const struct case_data *data, int place, struct rule_fit *fit) {
    return find_period(&data->tensors[place]) > MOST_LISTED && rule_fit(data, place, fit);
}

// Where a list of chosen points is scattered over a much longer tensor, recovers that list. The
// places are those of `scatter` in parts/process.txt.
static bool is_scattered(const struct case_data *data, int place, struct tensor *list) {
    const struct fill_rule *rule = &data->recipe.rules[place];
    const struct tensor *tensor = &data->tensors[place];
    const int64_t count = shape_count(&tensor->shape);
    const int64_t length = rule->list_count;
    const size_t size = (size_t)dtype_size(tensor->dtype);
    if (rule->kind != FILL_LIST || find_period(tensor) <= length + MOST_LISTED ||
        !tensor_create(list, tensor->dtype, &(struct shape){1, {length}}))
        return false;
    bool fits = true;
    memset(list->data, 0, tensor_bytes(list));
    for (int64_t i = 0; fits && i < 2 * count; i++) {
        const int at = fill_place_in_list(rule, i % count);
        char *point = (char *)list->data + (size_t)at * size;
        const char *element = (const char *)tensor->data + (size_t)(i % count) * size;
        if (i < count)
            memcpy(point, element, size);
        fits = memcmp(point, element, size) == 0;
    }
    if (!fits)
        tensor_free(list);
    return fits;
}

int64_t inputs_count_listed(const struct case_data *data, int place) {
    struct rule_fit fit;
    struct tensor list;
    if (!is_scattered(data, place, &list))
        return is_generated(data, place, &fit) ? 0 : find_period(&data->tensors[place]);
    const int64_t count = shape_count(&list.shape);
    tensor_free(&list);
    return count;
}

static void add_value(struct text *text, const struct tensor *tensor, int64_t index) {
    const double value = tensor_get(tensor, index);
    if (isnan(value))
        text_add(text, "0");
    else if (dtype_is_integer(tensor->dtype) || tensor->dtype == DTYPE_F64)
        literal_add_double(text, value);
    else
        literal_add_float(text, (float)value);
}

// `items` ends in a comma and a space, and is released.
static void add_table(struct draft *draft, const char *type, const char *name, const char *suffix,
                      struct text *items) {
    char key[96];
    text_format(key, sizeof key, "%s_%s", name, suffix);
    if (!items->data || (*lookup_at(&draft->table_names, key))++) {
        text_free(items);
        return;
    }
    items->data[items->length -= 2] = '\0';
    text_printf(&draft->tables, "static const %s %s_%s%s = {", type, name, suffix,
                strcmp(suffix, "rule") == 0 ? "" : "[]");
    if (items->length + strlen(name) + strlen(type) + strlen(suffix) < 75) {
        text_add(&draft->tables, items->data);
    } else {
        text_add(&draft->tables, "\n");
        literal_add_wrapped(&draft->tables, items->data, 4, 4);
    }
    text_add(&draft->tables, "};\n");
    text_free(items);
}

static void add_list(struct draft *draft, const struct tensor *tensor, int64_t count,
                     const char *name, const char *suffix) {
    struct text items = {0};
    for (int64_t i = 0; i < count; i++) {
        add_value(&items, tensor, i);
        text_add(&items, ", ");
    }
    add_table(draft, "double", name, suffix, &items);
    draft->listed_values += count;
}

static void add_call(struct text *statements, const char *function, const char *variable,
                     const char *name, const char *suffix) {
    text_printf(statements, "%s(&%s, %s_%s, COUNT(%s_%s));\n", function, variable, name, suffix,
                name, suffix);
}

static void add_rule(struct draft *draft, const struct case_data *data, int place,
                     const struct rule_fit *fit, const char *name, const char *variable,
                     struct text *statements) {
    const struct tensor *tensor = &data->tensors[place];
    struct text items = {0};
    rule_add_initializer(&items, data, place);
    text_add(&items, ", ");
    add_table(draft, "struct rule", name, "rule", &items);
    if (fit->zero_points < 0) {
        text_printf(statements, "generate(&%s, &%s_rule);\n", variable, name);
    } else {
        const struct argument *zero_points = &data->signature.at[fit->zero_points];
        text_printf(statements, "generate_around(&%s, &%s_rule, &%s);\n", variable, name,
                    zero_points->name);
        text_printf(&draft->needs, " loads_%s", dtype_name(zero_points->dtype));
    }

    for (int i = 0; i < fit->exception_count; i++) {
        if (isnan(tensor_get(tensor, fit->exceptions[i])))
            continue;
        text_printf(&items, "{%" PRId64 ", ", fit->exceptions[i]);
        add_value(&items, tensor, fit->exceptions[i]);
        text_add(&items, "}, ");
    }
    if (items.length) {
        add_table(draft, "struct planted", name, "planted", &items);
        add_call(statements, "plant", variable, name, "planted");
    }
}

// A kernel may treat NaNs differently by their payloads, so those are given as bits.
static void add_nans(struct draft *draft, const struct tensor *tensor, const char *name,
                     const char *variable, struct text *statements) {
    const size_t size = (size_t)dtype_size(tensor->dtype);
    const int64_t count = dtype_is_integer(tensor->dtype) ? 0 : shape_count(&tensor->shape);
    struct text items = {0};
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        if (!isnan(tensor_get(tensor, i)))
            continue;
        memcpy(&bits, (const char *)tensor->data + (size_t)i * size, size);
        text_printf(&items, "{%" PRId64 ", 0x%" PRIX64 "}, ", i, bits);
    }
    if (items.length) {
        add_table(draft, "struct nan", name, "nans", &items);
        add_call(statements, "plant_nans", variable, name, "nans");
    }
}

// The list is a tensor of its own in the program, so that its NaNs keep their bits.
static void add_scattered(struct draft *draft, const struct tensor *list,
                          const struct fill_rule *rule, const char *name, const char *variable,
                          struct text *statements) {
    struct text filling = {0};
    add_list(draft, list, rule->list_count, name, "points");
    add_call(&filling, "fill", "points", name, "points");
    add_nans(draft, list, name, "points", &filling);
    text_printf(statements, "{\n    struct tensor points = make_list(%s.type, %d);\n", variable,
                rule->list_count);
    for (char *cursor = filling.data; *cursor;)
        text_printf(statements, "    %s\n", text_next_field(&cursor, '\n'));
    text_printf(statements,
                "    scatter(&%s, &points, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                ");\n}\n",
                variable, rule->stride, rule->live ? rule->length : 1, rule->live ? rule->live : 1,
                rule->offset);
    text_free(&filling);
}

void inputs_add(struct draft *draft, const struct case_data *data, int place, const char *variable,
                struct text *statements) {
    const struct tensor *tensor = &data->tensors[place];
    struct rule_fit fit;
    struct tensor list;
    char name[64];
    text_format(name, sizeof name, "%s%s", data->prefix, data->signature.at[place].name);
    text_printf(&draft->needs, " stores_%s", dtype_name(tensor->dtype));
    if (is_scattered(data, place, &list)) {
        add_scattered(draft, &list, &data->recipe.rules[place], name, variable, statements);
        tensor_free(&list);
        return;
    }
    if (is_generated(data, place, &fit)) {
        add_rule(draft, data, place, &fit, name, variable, statements);
    } else {
        add_list(draft, tensor, find_period(tensor), name, "values");
        add_call(statements, "fill", variable, name, "values");
    }
    add_nans(draft, tensor, name, variable, statements);
}
