#include "input/yaml/schema.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

#include "input/yaml/case_attributes.h"
#include "input/yaml/case_file.h"
#include "ops/diagnosis_names.h"
#include "ops/table.h"
#include "problem/option_types.h"

// Every function here takes over the values that it is given, and returns a new one.

static json_t *reference(const char *name) {
    return json_pack("{s:s+}", "$ref", "#/definitions/", name);
}

static json_t *either(json_t *first, json_t *second) {
    return json_pack("{s:[oo]}", "anyOf", first, second);
}

static json_t *list_of(json_t *item) {
    return json_pack("{s:s,s:o}", "type", "array", "items", item);
}

static json_t *one_or_many(json_t *item) {
    return either(item, list_of(json_incref(item)));
}

static json_t *closed_map(json_t *properties) {
    return json_pack("{s:s,s:o,s:b}", "type", "object", "properties", properties,
                     "additionalProperties", 0);
}

static void describe(json_t *properties, const char *key, const char *help, json_t *schema) {
    if (json_object_get(schema, "$ref"))
        schema = json_pack("{s:[o]}", "allOf", schema);
    if (help)
        json_object_set_new(schema, "description", json_string(help));
    json_object_set_new(properties, key, schema);
}

// Editors complete from the list. The pattern allows what dnnprobe does: any case, and commas.
static json_t *choice(struct names names) {
    json_t *list = json_array();
    struct text words = {0};
    for (int i = 0; i < names.count; i++) {
        json_array_append_new(list, json_string(names_at(names, i)));
        text_add(&words, i ? "|" : "");
        for (const char *at = names_at(names, i); *at; at++) {
            if (isalpha((unsigned char)*at))
                text_printf(&words, "[%c%c]", tolower((unsigned char)*at),
                            toupper((unsigned char)*at));
            else
                text_add_bytes(&words, at, 1);
        }
    }
    json_t *pattern = json_pack("{s:[ss],s:s++}", "type", "string", "null", "pattern", "^((",
                                text_string(&words), ")?(,|$))+$");
    text_free(&words);
    return either(json_pack("{s:o}", "enum", list), pattern);
}

static json_t *map_of_scalars(struct names keys) {
    json_t *properties = json_object();
    for (int i = 0; i < keys.count; i++)
        json_object_set_new(properties, names_at(keys, i), reference("scalar"));
    return closed_map(properties);
}

static json_t *quantization(void) {
    json_t *tensors = json_pack("{s:o}", "src0", reference("tensor"));
    for (enum quantized i = 0; i < QUANTIZED_COUNT; i++)
        json_object_set_new(tensors, quantization_tensor_name(i), reference("tensor"));
    json_t *map = closed_map(tensors);
    json_object_set_new(map, "patternProperties",
                        json_pack("{s:o}", "^msrc[0-9]+$", reference("tensor")));
    return either(reference("scalar"), map);
}

static json_t *post_ops(void) {
    return json_pack("{s:[ooo]}", "anyOf", reference("post-op"), list_of(reference("post-op")),
                     closed_map(json_pack("{s:o}", "chain", one_or_many(reference("post-op")))));
}

static bool has_namesake(enum option_id id) {
    for (enum option_id other = option_next(id); other; other = option_next(other)) {
        if (option_family(other) == id)
            return true;
    }
    return false;
}

static json_t *option_value(enum option_id id) {
    const struct option *option = option_get(id);
    const bool is_whole = option->type == &option_int || option->type == &option_int64;
    if (case_attributes_cover(id))
        return id == OPTION_POST_OPS ? post_ops() : reference("quantization");
    if (id == OPTION_FAIL_ON)
        return choice(annotation_fail_on_names());
    if (strcmp(option->value_name, "BOOL") == 0)
        return reference("truth");
    if (option->type == &option_choice && !has_namesake(id))
        return choice(option->choices);
    if (is_whole)
        return json_pack("{s:[sss],s:I,s:I,s:s}", "type", "integer", "string", "null", "minimum",
                         (json_int_t)option->least, "maximum", (json_int_t)option->most, "pattern",
                         "^[0-9,]*$");
    return reference("scalar");
}

static void describe_option(json_t *properties, enum option_id id) {
    const struct option *option = option_get(id);
    struct text help = {0};
    for (enum option_id row = id; row; row = option_next(row)) {
        if (option_family(row) != id || !option_get(row)->help)
            continue;
        text_add(&help, help.length ? "\n" : "");
        for (int i = 0, takers = 0; has_namesake(id) && i <= op_count(); i++) {
            if (i == op_count())
                text_add(&help, ": ");
            else if (op_takes(op_at(i), row))
                text_printf(&help, "%s%s", takers++ ? ", " : "", op_at(i)->name);
        }
        text_add(&help, option_get(row)->help);
    }
    const bool takes_list = option_is_in_line(id) || id == OPTION_FAIL_ON || id == OPTION_BY;
    describe(properties, option->name, help.data,
             takes_list ? one_or_many(option_value(id)) : option_value(id));
    if (option->alias)
        json_object_set(properties, option->alias, json_object_get(properties, option->name));
    text_free(&help);
}

static json_t *expect(void) {
    const char *statuses[STATUS_COUNT];
    for (enum status status = 0; status < STATUS_COUNT; status++)
        statuses[status] = outcome_status_name(status);
    json_t *properties = json_object();
    for (int key = 0; key < EXPECT_KEY_COUNT; key++) {
        json_t *value = key == EXPECT_STATUS      ? choice(NAMES(statuses))
                        : key == EXPECT_DIAGNOSIS ? choice(diagnosis_names())
                                                  : reference("scalar");
        describe(properties, case_expect_keys[key].name, case_expect_keys[key].help,
                 key < EXPECT_GFLOPS ? one_or_many(value) : value);
    }
    return closed_map(properties);
}

static json_t *own_value(enum case_key_id key) {
    if (key == CASE_EXPECT)
        return expect();
    if (key != CASE_OP)
        return key == CASE_NAME || key == CASE_CALLS ? reference("scalar")
                                                     : one_or_many(reference("scalar"));
    struct words ops = {0};
    for (int i = 0; i < op_count(); i++)
        words_add(&ops, op_at(i)->name, 0);
    json_t *value = one_or_many(choice(words_names(&ops)));
    words_free(&ops);
    return value;
}

// A case has the keys that it shares with `defaults` by reference.
static json_t *scope(bool is_defaults) {
    json_t *properties = json_object();
    for (int key = 0; key < (is_defaults ? CASE_ARGS : CASE_KEY_COUNT); key++)
        describe(properties, case_keys[key].name, case_keys[key].help,
                 own_value((enum case_key_id)key));
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (option_family(id) == id && case_scope_takes(id, is_defaults))
            describe_option(properties, id);
    }
    for (void *at = json_object_iter(properties); !is_defaults && at;
         at = json_object_iter_next(properties, at)) {
        const char *key = json_object_iter_key(at);
        char path[96];
        text_format(path, sizeof path, "defaults/properties/%s", key);
        if (names_find(NAMES_IN(case_keys, name), key) < CASE_ARGS)
            json_object_iter_set_new(properties, at, reference(path));
    }
    return closed_map(properties);
}

static json_t *definitions(void) {
    static const char *const truths[] = {"true", "false", "yes", "no", "on",
                                         "off",  "y",     "n",   "0",  "1"};
    return json_pack(
        "{s:{s:[ssss]},s:o,s:o,s:o,s:o,s:o,s:o}", "scalar", "type", "string", "number", "boolean",
        "null", "truth", either(json_pack("{s:[bbii]}", "enum", 1, 0, 1, 0), choice(NAMES(truths))),
        "tensor", either(reference("scalar"), map_of_scalars(case_attributes_quantization_keys())),
        "quantization", quantization(), "post-op",
        either(reference("scalar"), map_of_scalars(case_attributes_post_op_keys())), "defaults",
        scope(true), "case", scope(false));
}

void schema_write(FILE *stream) {
    json_t *values[FILE_KEY_COUNT] = {
        [FILE_VERSION] =
            json_pack("{s:[io]}", "enum", CASE_FILE_VERSION, json_sprintf("%d", CASE_FILE_VERSION)),
        [FILE_INCLUDE] = one_or_many(reference("scalar")),
        [FILE_DEFAULTS] = reference("defaults"),
        [FILE_CASES] = list_of(reference("case")),
    };
    json_t *properties = json_object();
    for (int key = 0; key < FILE_KEY_COUNT; key++)
        describe(properties, case_file_keys[key].name, case_file_keys[key].help, values[key]);
    json_t *schema = json_pack("{s:s,s:s}", "$schema", "http://json-schema.org/draft-07/schema#",
                               "title", "dnnprobe case file");
    json_object_update_new(schema, closed_map(properties));
    json_object_set_new(schema, "patternProperties", json_pack("{s:{}}", "^(x-|\\.)"));
    json_object_set_new(schema, "definitions", definitions());
    json_dumpf(schema, stream, JSON_INDENT(1));
    fputs("\n", stream);
    json_decref(schema);
}
