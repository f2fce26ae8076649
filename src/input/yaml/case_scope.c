#include "input/yaml/case_scope.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "input/args/plugin_trust.h"
#include "input/args/run_options.h"
#include "input/guesses.h"
#include "input/selection.h"
#include "input/yaml/case_attributes.h"
#include "input/yaml/chain_warning.h"
#include "ops/table.h"

// A million cases with this many calls each still add up in 64 bits.
#define MOST_CALLS INT64_C(1000000000000)

enum { MOST_LABELS = 1000 };

const struct case_key case_keys[CASE_KEY_COUNT] = {
    [CASE_NAME] = {"name", "any text, for reports and --match"},
    [CASE_LABELS] = {"labels", "words for --labels; they add to those of the defaults"},
    [CASE_EXPECT] = {"expect", "what must hold, or the run fails"},
    [CASE_CALLS] = {"calls", "how often a model makes this call, which weights it in totals"},
    [CASE_OP] = {"op", "the driver"},
    [CASE_PROBLEMS] = {"problems",
                       "descriptors, such as mb1ic64ih56oc64kh3ph1 or 128x768:768x3072"},
    [CASE_PROBLEM] = {"problem", "the same as problems"},
    [CASE_ARGS] = {"args", "a benchdnn line, or a list of its words"},
    [CASE_BATCH] = {"batch", "benchdnn batch files"},
    [CASE_GRAPH_FILE] = {"case", "for op: graph, files in oneDNN's graph dump format"},
    [CASE_INCLUDE] = {"include", "case files or folders, which get this entry's keys as defaults"},
};

bool case_scope_knows(const char *key) {
    return names_find(NAMES_IN(case_keys, name), key) >= 0 || option_named(key, NULL);
}

bool case_scope_takes(enum option_id id, bool in_defaults) {
    if (id == OPTION_LABELS || id == OPTION_TIME || id == OPTION_COUNT ||
        option_get(id)->scope == SCOPE_ACTION)
        return false;
    return in_defaults || !option_is_for_run(id) || id == OPTION_FAIL_ON || id == OPTION_THRESHOLD;
}

static void replace(char **string, const char *text) {
    free(*string);
    *string = memory_copy_string(text);
}

// Collects the text of a value, or of each item of a list.
static bool read_texts(const struct node *value, const char *key, struct words *texts,
                       struct suite *suite) {
    bool ok = true;
    for (int i = 0; i < node_choice_count(value); i++) {
        const struct node *item = node_choice(value, i);
        ok = node_expect(suite, item, NODE_TEXT, key) && ok;
        words_add(texts, item->text, 0);
    }
    return ok;
}

static bool read_labels(struct words *labels, const struct node *value, struct suite *suite) {
    bool ok = true;
    for (int i = 0; (value->kind != NODE_TEXT || *value->text) && i < node_choice_count(value);
         i++) {
        const struct node *label = node_choice(value, i);
        struct error error;
        if (!node_expect(suite, label, NODE_TEXT, "a label"))
            ok = false;
        else if (!selection_check_label(label->text, &error))
            ok = node_reject(suite, label, "%s", error.message);
        else if (labels->count == MOST_LABELS)
            return node_reject(suite, label, "a case may have at most %d labels", MOST_LABELS);
        else if (!words_contain(labels, label->text))
            words_add(labels, label->text, 0);
    }
    return ok;
}

static bool read_ops(struct words *ops, const struct node *value, struct suite *suite) {
    words_free(ops);
    if (!read_texts(value, "op", ops, suite)) {
        words_free(ops);
        return false;
    }
    struct words known = {0};
    bool ok = true;
    for (int i = 0; i < ops->count; i++) {
        struct error error;
        int index = 0;
        if (op_find(ops->items[i].text))
            continue;
        while (known.count < op_count())
            words_add(&known, op_at(known.count)->name, 0);
        if (names_parse(words_names(&known), "op", ops->items[i].text, &index, &error))
            replace(&ops->items[i].text, op_at(index)->name);
        else
            ok = node_reject(suite, node_choice(value, i), "%s", error.message);
    }
    if (!ok)
        words_free(ops);
    words_free(&known);
    return ok;
}

static bool read_calls(int64_t *calls, const struct node *value, struct suite *suite) {
    struct error error;
    return node_expect(suite, value, NODE_TEXT, "calls") &&
           (number_parse_integer(value->text, 1, MOST_CALLS, calls, &error) ||
            node_reject(suite, value, "calls: %s", error.message));
}

static bool read_own_key(struct case_scope *scope, enum case_key_id key, const struct node *value,
                         struct suite *suite) {
    switch (key) {
    case CASE_NAME:
        replace(&scope->annotation.name, value->text);
        return node_expect(suite, value, NODE_TEXT, "name");
    case CASE_LABELS: return read_labels(&scope->annotation.labels, value, suite);
    case CASE_EXPECT: return case_expect_read(value, &scope->annotation.expectation, suite);
    case CASE_CALLS: return read_calls(&scope->annotation.calls, value, suite);
    case CASE_PROBLEMS:
    case CASE_PROBLEM:
        words_free(&scope->problems);
        return read_texts(value, "a problem", &scope->problems, suite) &&
               (scope->problems.count ||
                node_reject(suite, value, "the list of problems is empty"));
    default: return true;
    }
}

// A plug-in's file may have an argument after it, and a shipped one's argument may be a file.
static bool find_plugin_beside(const struct node *value, struct text *text) {
    const char *name = value->text;
    const size_t first = strcspn(name, ":");
    struct text path = {0};
    char part[PATH_SIZE];
    bool is_found = false;
    if (strcspn(name, "./") >= first) {
        is_found =
            strpbrk(name + first, "./") && file_find_beside(value->path, name + first + 1, &path);
        text_printf(text, "%.*s:%s", (int)first, name, text_string(&path));
    }
    for (size_t length = first; strcspn(name, "./") < first && !is_found;
         length += 1 + strcspn(name + length + 1, ":")) {
        text_format(part, sizeof part, "%.*s", (int)length, name);
        is_found = file_find_beside(value->path, part, &path);
        if (is_found)
            text_printf(text, "%s%s", path.data, name + length);
        if (!name[length])
            break;
    }
    text_free(&path);
    return is_found;
}

// Adds a value as the command line would spell it.
static void spell_text(enum option_id id, const struct node *value, struct text *text) {
    static const char *const truths[] = {"no", "yes", "off", "on", "n", "y"};
    const char *kind = option_get(id)->value_name;
    const int truth = strcmp(kind, "BOOL") == 0 ? names_find(NAMES(truths), value->text) : -1;
    const bool is_input = id == OPTION_LIB || id == OPTION_DATA || id == OPTION_LOAD_PACKED ||
                          id == OPTION_INPUTS || id == OPTION_BASELINE;
    if (id == OPTION_PLUGIN
            ? find_plugin_beside(value, text)
            : is_input && *value->text && file_find_beside(value->path, value->text, text))
        return;
    text_clear(text);
    text_add(text, truth < 0 ? value->text : truth % 2 ? "true" : "false");
}

static bool check_value(const struct case_scope *scope, enum option_id family, bool is_defaults,
                        const char *value, struct error *error) {
    if (is_defaults || !scope->ops.count)
        return presets_check(family, true, value, error);
    for (int i = 0; i < scope->ops.count; i++) {
        const struct op *op = op_find(scope->ops.items[i].text);
        enum option_id id = OPTION_NONE;
        if (!option_find(option_get(family)->name, op, &id, error) ||
            (op_takes(op, id) && !presets_check(id, false, value, error)))
            return false;
    }
    return true;
}

static bool read_sweep(struct case_scope *scope, enum option_id id, const struct node *list,
                       bool is_defaults, struct suite *suite) {
    const char *name = option_get(id)->name;
    struct words values = {0};
    struct text text = {0};
    bool ok = node_choice_count(list) ||
              node_reject(suite, list, "%s is an empty list, which would make no case", name);
    for (int i = 0; i < node_choice_count(list); i++) {
        const struct node *value = node_choice(list, i);
        struct error error;
        text_clear(&text);
        bool valid =
            value->kind != NODE_TEXT && case_attributes_cover(id)
                ? case_attributes_spell(id, value, node_choice_count(list) > 1, &text, suite)
                : node_expect(suite, value, NODE_TEXT, name);
        if (value->kind == NODE_TEXT)
            spell_text(id, value, &text);
        const int first = values.count;
        presets_split(id, text_string(&text), &values);
        for (int j = first; valid && !suite->only_counts && j < values.count; j++)
            valid = check_value(scope, id, is_defaults, values.items[j].text, &error) ||
                    node_reject(suite, value, "%s: %s", name, error.message);
        ok = ok && valid;
    }
    if (ok && id == OPTION_POST_OPS)
        chain_warning_give(list, &values, suite);
    presets_set(&scope->options, id, &values);
    words_free(&values);
    text_free(&text);
    return ok;
}

static bool set_single(struct case_scope *scope, enum option_id id, const char *text,
                       const char *path, struct suite *suite, struct error *error) {
    if (id == OPTION_FAIL_ON) {
        replace(&scope->annotation.fail_on, text);
        return annotation_parse_fail_on(text, &(unsigned){0}, error);
    }
    if (id == OPTION_THRESHOLD) {
        replace(&scope->annotation.threshold, *text ? text : option_get(id)->default_text);
        return annotation_parse_threshold(scope->annotation.threshold, &(double){0}, error);
    }
    if (option_is_for_run(id))
        return run_options_set(suite, id, text, path, error);
    struct words values = {0};
    words_add(&values, text, 0);
    presets_set(&scope->options, id, &values);
    words_free(&values);
    return presets_check(id, true, text, error);
}

// For options whose value is itself a list, and those that cannot be swept.
static bool read_single(struct case_scope *scope, enum option_id id, const struct node *value,
                        struct suite *suite) {
    const struct option *option = option_get(id);
    struct words items = {0};
    struct text text = {0};
    struct error error;
    bool ok = strstr(option->value_name, ",...")
                  ? read_texts(value, option->name, &items, suite)
                  : node_expect(suite, value, NODE_TEXT, option->name);
    if (value->kind == NODE_TEXT)
        spell_text(id, value, &text);
    else
        words_join(&text, &items, ",");
    ok = ok && (set_single(scope, id, text_string(&text), value->path, suite, &error) ||
                node_reject(suite, value, "%s: %s", option->name, error.message));
    words_free(&items);
    text_free(&text);
    return ok;
}

static bool check_ops_take(const struct case_scope *scope, const struct node *key,
                           struct suite *suite) {
    for (int i = 0; i < scope->ops.count; i++) {
        const struct op *op = op_find(scope->ops.items[i].text);
        const enum option_id id = option_named(key->text, op);
        if (!id || op_takes(op, id))
            continue;
        const char *guess = guesses_find(key->text);
        return guess && op_takes(op, option_named(guess, op))
                   ? node_reject(suite, key, "%s has no option '%s'; did you mean '%s'?", op->name,
                                 key->text, guess)
                   : node_reject(suite, key, "%s has no option '%s'", op->name, key->text);
    }
    return true;
}

static bool read_option(struct case_scope *scope, enum option_id id, const struct node *key,
                        const struct node *value, bool is_defaults, struct suite *suite) {
    const struct option *option = option_get(id);
    if (!case_scope_takes(id, is_defaults))
        return node_reject(
            suite, key,
            id == OPTION_RESET ? "'%s' is not needed: each case starts from the defaults"
            : id == OPTION_LOG || option_is_for_model(id)
                ? "'%s' is for the command line, where --yaml=FILE turns it into cases"
                : "'%s' belongs to the whole run, so it goes under 'defaults'",
            key->text);
    struct error error;
    if (id == OPTION_PLUGIN && suite->is_in_pasted_file)
        return plugin_trust_pass_over(suite, value->kind == NODE_TEXT ? value->text : "list",
                                      "a case file from pasted text", &error) ||
               node_reject(suite, key, "%s", error.message);
    if (option->scope == SCOPE_IGNORED)
        return node_expect(suite, value, NODE_TEXT, option->name);
    if (!option_is_in_line(id) || strstr(option->value_name, ",..."))
        return read_single(scope, id, value, suite);
    return (is_defaults || check_ops_take(scope, key, suite)) &&
           read_sweep(scope, id, value, is_defaults, suite);
}

static bool reject_key(const struct node *key, struct suite *suite) {
    struct words names = {0};
    for (int i = 0; i < CASE_KEY_COUNT; i++)
        words_add(&names, case_keys[i].name, 0);
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id))
        words_add(&names, option_get(id)->name, 0);
    const char *nearest = guesses_find(key->text);
    if (!nearest)
        nearest = names_nearest(words_names(&names), key->text + strspn(key->text, "-"));
    if (names_find(NAMES_IN(case_expect_keys, name), key->text) >= 0)
        node_reject(suite, key, "'%s' goes under 'expect'", key->text);
    else if (nearest)
        node_reject(suite, key, "unknown key '%.100s'; did you mean '%s'?", key->text, nearest);
    else
        node_reject(suite, key,
                    "unknown key '%.100s'; keys are name, op, problems, args, batch, "
                    "include, labels, expect, and the options that 'dnnprobe help all' lists",
                    key->text);
    words_free(&names);
    return false;
}

// Keys that differ as text can still say the same thing, as impl and skip-impl do.
static bool check_alone(const struct node *map, int at, enum option_id id, struct suite *suite) {
    for (int i = 0; i < at; i += 2) {
        const enum option_id other = option_named(map->items[i]->text, NULL);
        if (other == id || other == presets_opposite(id))
            return node_reject(suite, map->items[at], "'%s' and '%s' set the same thing; keep one",
                               map->items[i]->text, map->items[at]->text);
    }
    return true;
}

static bool read_key(struct case_scope *scope, const struct node *map, int at, bool is_defaults,
                     struct suite *suite) {
    const struct node *key = map->items[at];
    const int own = names_find(NAMES_IN(case_keys, name), key->text);
    if (own >= 0 && strcmp(case_keys[own].name, key->text) == 0) {
        if (is_defaults && own >= CASE_ARGS)
            return node_reject(suite, key, "'%s' makes cases, so it goes under 'cases'", key->text);
        if (own == CASE_PROBLEM && node_get(map, "problems"))
            return node_reject(suite, key, "'problem' and 'problems' set the same thing; keep one");
        return read_own_key(scope, (enum case_key_id)own, map->items[at + 1], suite);
    }
    const enum option_id id = option_named(key->text, NULL);
    if (!id)
        return reject_key(key, suite);
    return check_alone(map, at, id, suite) &&
           read_option(scope, id, key, map->items[at + 1], is_defaults, suite);
}

void case_scope_apply(struct case_scope *scope, const struct node *map, bool is_defaults,
                      struct suite *suite) {
    // The op comes first, since it decides what the options mean. A line may name its own.
    const struct node *ops = node_get(map, "op");
    const bool names_driver =
        node_get(map, "args") || node_get(map, "batch") || node_get(map, "include");
    struct words inherited = {0};
    if (ops && !read_ops(&scope->ops, ops, suite))
        scope->is_broken = true;
    if (!ops && names_driver) {
        inherited = scope->ops;
        scope->ops = (struct words){0};
    }
    for (int i = 0; i < map->count; i += 2) {
        if (!read_key(scope, map, i, is_defaults, suite))
            scope->is_broken = true;
    }
    if (!ops && names_driver)
        scope->ops = inherited;
}

// Long lists in the defaults are spelled out again for each case, which counts against the limits.
static void count_copy(const struct case_scope *scope, struct suite *suite) {
    enum { FREE_WORDS = 100 };
    const struct case_expectation *expectation = &scope->annotation.expectation;
    int64_t count = (int64_t)scope->ops.count + scope->problems.count +
                    scope->annotation.labels.count + expectation->kernels.count +
                    expectation->not_kernels.count + expectation->diagnoses.count;
    struct error error;
    for (int id = 0; id < MAX_OPTIONS; id++)
        count += scope->options.values[id].count;
    if (!input_limits_add(&suite->limits, INPUT_WORDS, number_max(count - FREE_WORDS, 0), &error))
        suite_reject(suite, "%s", error.message);
}

struct case_scope case_scope_copy(const struct case_scope *scope, struct suite *suite) {
    count_copy(scope, suite);
    struct case_scope copy = {presets_copy(&scope->options), annotation_copy(&scope->annotation),
                              .is_broken = scope->is_broken};
    words_add_all(&copy.ops, &scope->ops);
    words_add_all(&copy.problems, &scope->problems);
    return copy;
}

void case_scope_free(struct case_scope *scope) {
    presets_free(&scope->options);
    annotation_free(&scope->annotation);
    words_free(&scope->ops);
    words_free(&scope->problems);
}
