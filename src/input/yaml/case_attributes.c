#include "input/yaml/case_attributes.h"

#include <stdlib.h>
#include <string.h>

enum { MASK, VALUE, TYPE, GROUPS };
static const char *const quantization_keys[] = {"mask", "value", "dt", "groups"};
static const char *const post_op_keys[] = {"op",   "alpha", "beta",   "scale",  "zero-point", "dt",
                                           "mask", "tag",   "kernel", "stride", "padding"};

struct names case_attributes_quantization_keys(void) {
    return NAMES(quantization_keys);
}

struct names case_attributes_post_op_keys(void) {
    return NAMES(post_op_keys);
}

static bool is_number(const char *text) {
    char *end = NULL;
    return strtod(text, &end), end != text && !*end;
}

// A '+' separates entries, so a number loses the one in 1e+3.
static void add_field(struct text *text, const char *separator, const char *value) {
    const bool number = is_number(value);
    text_add(text, separator);
    for (; *value; value++) {
        if (!number || *value != '+')
            text_add_bytes(text, value, 1);
    }
}

// Checks that the map has only these keys, and that each has one field as its value.
static bool check_fields(const struct node *map, struct names keys, struct suite *suite) {
    bool ok = true;
    for (int i = 0; i < map->count; i += 2) {
        const char *key = map->items[i]->text;
        const struct node *value = map->items[i + 1];
        if (node_find_key(suite, map->items[i], keys) < 0 ||
            !node_expect(suite, value, NODE_TEXT, key))
            ok = false;
        else if (!*value->text || (strpbrk(value->text, ":+,") && !is_number(value->text)))
            ok = node_reject(suite, value, "%s must be one word or number, not '%.100s'", key,
                             value->text);
    }
    return ok;
}

static const char *field(const struct node *map, const char *key, const char *otherwise) {
    const struct node *value = node_get(map, key);
    return value ? value->text : otherwise;
}

static bool spell_entry(const struct node *entry, bool is_scale, struct text *text,
                        struct suite *suite) {
    if (entry->kind == NODE_TEXT) {
        add_field(text, is_number(entry->text) ? ":common:" : ":", entry->text);
        return true;
    }
    if (!node_expect(suite, entry, NODE_MAP, "a tensor's entry") ||
        !check_fields(entry, NAMES(quantization_keys), suite))
        return false;
    const char *fields[COUNT_OF(quantization_keys)];
    for (int i = 0; i < COUNT_OF(fields); i++)
        fields[i] = field(entry, quantization_keys[i], i == MASK ? "common" : NULL);
    struct mask mask;
    struct error error;
    if (!mask_parse(fields[MASK], &mask, &error))
        return node_reject(suite, node_get(entry, "mask"), "%s", error.message);
    add_field(text, ":", fields[MASK]);
    if (fields[VALUE] || mask_is_single(mask))
        add_field(text, ":", fields[VALUE] ? fields[VALUE] : is_scale ? "1" : "0");
    add_field(text, ":", fields[TYPE] ? fields[TYPE] : is_scale ? "f32" : "s32");
    if (fields[GROUPS])
        add_field(text, ":", fields[GROUPS]);
    return true;
}

// msrc0, msrc1 and so on, which an op with any number of inputs reads itself.
static bool is_numbered_source(const struct node *key) {
    return key->kind == NODE_TEXT && text_starts_with(key->text, "msrc") &&
           is_number(key->text + strlen("msrc"));
}

static bool spell_quantization(enum option_id id, const struct node *map, struct text *text,
                               struct suite *suite) {
    const char *tensors[QUANTIZED_COUNT + 1] = {[QUANTIZED_COUNT] = "src0"};
    for (int i = 0; i < QUANTIZED_COUNT; i++)
        tensors[i] = quantization_tensor_name((enum quantized)i);
    if (!node_expect(suite, map, NODE_MAP, option_get(id)->name))
        return false;
    bool ok = true;
    for (int i = 0; i < map->count; i += 2) {
        text_printf(text, "%s%s", i ? "+" : "", map->items[i]->text);
        ok = (is_numbered_source(map->items[i]) ||
              node_find_key(suite, map->items[i], NAMES(tensors)) >= 0) &&
             spell_entry(map->items[i + 1], id != OPTION_ZERO_POINTS, text, suite) && ok;
    }
    return ok;
}

// The fields of a post-op in the order of its string. The first `needed` are always spelled.
struct form {
    int needed;
    struct form_field {
        const char *key, *separator, *otherwise;
    } fields[5];
};

static const struct form *form_of(enum algorithm algorithm) {
    static const struct form sum = {
        0, {{"scale", ":", "1"}, {"zero-point", ":", "0"}, {"dt", ":", ""}}};
    static const struct form eltwise = {0, {{"alpha", ":", "0"}, {"beta", ":", "0"}}};
    static const struct form binary = {
        1, {{"dt", ":", "f32"}, {"mask", ":", "common"}, {"tag", ":", ""}}};
    static const struct form select = {
        1, {{"dt", ":", "f32"}, {"mask", ".", "common"}, {"tag", ".", ""}}};
    static const struct form prelu = {0, {{"mask", ":", ""}}};
    static const struct form depthwise = {
        3, {{"kernel", ":k", "3"}, {"stride", "s", "1"}, {"padding", "p", "1"}, {"dt", ":", ""}}};
    switch (algorithm) {
    case ALG_SUM: return &sum;
    case ALG_SELECT: return &select;
    case ALG_PRELU: return &prelu;
    case ALG_DEPTHWISE: return &depthwise;
    default: return algorithm_is_eltwise(algorithm) ? &eltwise : &binary;
    }
}

static bool spell_post_op(const struct node *step, struct text *text, struct suite *suite) {
    if (step->kind == NODE_TEXT) {
        text_add(text, step->text);
        return !strchr(step->text, ',') ||
               node_reject(suite, step, "a step of a chain cannot be a sweep");
    }
    const struct node *name = node_get(step, "op");
    if (!name || name->kind != NODE_TEXT)
        return node_reject(
            suite, step,
            "a post-op is text such as relu:0.1, or a map such as {op: relu, alpha: 0.1}");
    enum algorithm algorithm = ALG_UNDEF;
    struct error error;
    if (!algorithm_parse("post-op", name->text, &algorithm, &error))
        return node_reject(suite, name, "%s", error.message);
    const struct form *form = form_of(algorithm);
    const char *keys[COUNT_OF(form->fields) + 1] = {"op"};
    int count = form->needed;
    for (int i = 0; form->fields[i].key; i++) {
        keys[i + 1] = form->fields[i].key;
        count = i >= count && node_get(step, form->fields[i].key) ? i + 1 : count;
    }
    if (!check_fields(step, NAMES(keys), suite))
        return false;
    text_add(text, algorithm_name(algorithm));
    for (const struct form_field *at = form->fields; at < form->fields + count; at++)
        add_field(text, at->separator, field(step, at->key, at->otherwise));
    return true;
}

static bool spell_chain(const struct node *node, bool is_swept, struct text *text,
                        struct suite *suite) {
    static const char *const keys[] = {"chain"};
    const struct node *steps = node;
    if (node_get(node, "op") && is_swept)
        return node_reject(suite, node,
                           "a list is a sweep, with a case for each item; to run post-ops "
                           "one after another, put the list under 'chain:'");
    if (node->kind == NODE_MAP && !node_get(node, "op")) {
        for (int i = 0; i < node->count; i += 2) {
            if (node_find_key(suite, node->items[i], NAMES(keys)) < 0)
                return false;
        }
        steps = node_get(node, "chain");
    }
    bool ok = true;
    for (int i = 0; steps && i < node_choice_count(steps); i++) {
        text_add(text, i ? "+" : "");
        ok = spell_post_op(node_choice(steps, i), text, suite) && ok;
    }
    return ok;
}

bool case_attributes_spell(enum option_id id, const struct node *node, bool is_swept,
                           struct text *text, struct suite *suite) {
    return id == OPTION_POST_OPS ? spell_chain(node, is_swept, text, suite)
                                 : spell_quantization(id, node, text, suite);
}
