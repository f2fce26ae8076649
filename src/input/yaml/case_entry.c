#include "input/yaml/case_entry.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "input/args/arguments.h"
#include "input/args/batch.h"
#include "input/ranges.h"

static bool read_word(struct arguments *reader, const struct node *node, const char *word) {
    struct error error;
    return !reader->suite->is_refused && (arguments_read(reader, word, &error) ||
                                          node_reject(reader->suite, node, "%s", error.message));
}

static bool read_args(struct arguments *reader, const struct node *args, bool has_own_op) {
    struct words words = {0};
    struct error error;
    int line = 0;
    bool ok = args->kind != NODE_TEXT ||
              batch_split(args->text, &reader->suite->limits, &words, &line, &error) ||
              node_reject(reader->suite, args, "%s", error.message);
    for (int i = 0; ok && args->kind != NODE_TEXT && i < node_choice_count(args); i++) {
        ok = node_expect(reader->suite, node_choice(args, i), NODE_TEXT, "args");
        words_add(&words, node_choice(args, i)->text, 0);
    }
    if (ok)
        arguments_look_ahead(reader, words.items, words.count);
    if (reader->first_op && has_own_op && reader->first_op != reader->sweep.op)
        ok = node_reject(reader->suite, args, "the line is for --%s, but 'op' says otherwise",
                         reader->first_op->name);
    for (int i = 0, count = ok ? words.count : 0; i < count; i++)
        ok = read_word(reader, args->kind == NODE_LIST ? args->items[i] : args,
                       words.items[i].text) &&
             ok;
    words_free(&words);
    return ok;
}

static bool read_files(struct arguments *reader, const char *key, const struct node *files) {
    struct text word = {0};
    bool ok = true;
    for (int i = 0; i < node_choice_count(files); i++) {
        const struct node *file = node_choice(files, i);
        text_clear(&word);
        text_printf(&word, "--%s=%s", key, file->text);
        ok = node_expect(reader->suite, file, NODE_TEXT, key) &&
             read_word(reader, file, word.data) && ok;
    }
    text_free(&word);
    return ok;
}

static const struct node *own_problems(const struct node *entry) {
    const struct node *problems = node_get(entry, "problems");
    return problems ? problems : node_get(entry, "problem");
}

static bool is_descriptor(struct problem *scratch, const char *text) {
    struct error ignored;
    struct ranges ranges;
    struct text first = {0};
    if (ranges_parse(text, &ranges, &ignored))
        ranges_print(&first, &ranges);
    const bool is_parsed = problem_parse_descriptor(scratch, text_string(&first), &ignored);
    text_free(&first);
    return is_parsed;
}

// A descriptor's name runs to its end, so it would swallow another descriptor.
static bool hides_problem(const struct op *op, const char *descriptor) {
    if (!strpbrk(descriptor, ", "))
        return false;
    struct problem *scratch = memory_new(1, sizeof *scratch);
    bool found = false;
    scratch->op = op;
    for (const char *at = strpbrk(descriptor, ", "); at && !found && op->syntax;
         at = strpbrk(at + 1, ", "))
        found =
            isalnum((unsigned char)at[1]) && strpbrk(at, "xh") && is_descriptor(scratch, at + 1);
    free(scratch);
    return found;
}

static bool read_problems(struct arguments *reader, const struct node *entry,
                          const struct case_scope *scope) {
    const struct node *own = own_problems(entry);
    if (!reader->sweep.op)
        return !scope->is_broken &&
               node_reject(reader->suite, entry, "this case has no 'op', such as conv or matmul");

    struct error error;
    if (!input_limits_add(&reader->suite->limits, INPUT_WORDS, scope->problems.count, &error))
        return node_reject(reader->suite, entry, "%s", error.message);
    bool ok = true;
    for (int i = 0; i < scope->problems.count; i++) {
        const struct node *node = own ? node_choice(own, i) : entry;
        const char *descriptor = scope->problems.items[i].text;
        if (own && node->kind != NODE_TEXT)
            ok = false;
        else if (hides_problem(reader->sweep.op, descriptor))
            ok =
                node_reject(reader->suite, node,
                            "%.200s: these are several problems; write them as a list", descriptor);
        else if (*descriptor == '-')
            ok = node_reject(reader->suite, node, "%.200s: options are keys, or go in 'args'",
                             descriptor);
        else
            ok = read_word(reader, node, descriptor) && ok;
    }
    return ok;
}

static void expand_for_op(struct arguments *reader, const struct node *entry,
                          const struct case_scope *scope) {
    const struct node *args = node_get(entry, "args");
    const struct node *batches = node_get(entry, "batch");
    const struct node *graphs = node_get(entry, "case");
    struct error error;
    bool ok = !args || read_args(reader, args, node_get(entry, "op") && reader->sweep.op);
    ok = ok && (!batches || read_files(reader, "batch", batches));
    ok = ok && (!graphs || read_files(reader, "case", graphs));
    if (ok && scope->problems.count && (own_problems(entry) || !reader->problems))
        ok = read_problems(reader, entry, scope);
    if (!ok || (scope->is_broken && !args && !batches))
        return;
    if (!args && !batches && !graphs && !scope->problems.count)
        node_reject(reader->suite, entry,
                    "this case has no 'problems', 'args', 'batch' or 'include'");
    else if (!arguments_end(reader, &error))
        node_reject(reader->suite, args ? args : batches ? batches : entry, "%s", error.message);
}

// Which drivers a line or a batch has shows only once it has been read.
static void check_keys_were_taken(const struct node *entry, struct suite *suite) {
    for (int i = 0; i < entry->count; i += 2) {
        const enum option_id id = option_named(entry->items[i]->text, NULL);
        if (id && option_get(id)->scope == SCOPE_PROBLEM && !suite->took_fallback[id])
            node_reject(suite, entry->items[i], "no driver of this case has an option '%s'",
                        entry->items[i]->text);
    }
}

void case_entry_expand(const struct node *entry, const struct case_scope *scope,
                       const struct presets *overrides, struct suite *suite) {
    // In a broken scope, the problems are still checked, but without its options.
    static const struct presets none;
    struct annotation annotation = scope->annotation;
    annotation.file = memory_copy_string(entry->path);
    annotation.line = entry->line;
    const struct annotation *kept = suite_keep_annotation(suite, &annotation);
    free(annotation.file);

    // A line that names its own driver runs once, whichever ops the defaults list.
    const bool takes_ops =
        node_get(entry, "op") || !(node_get(entry, "args") || node_get(entry, "batch"));
    struct arguments *reader = memory_new(1, sizeof *reader);
    const int errors = suite->errors.count;
    memset(suite->took_fallback, 0, sizeof suite->took_fallback);
    for (int i = 0; i == 0 || (takes_ops && i < scope->ops.count && !suite->is_refused); i++) {
        *reader = (struct arguments){
            .suite = suite,
            .sweep = {.op = scope->ops.count ? op_find(scope->ops.items[i].text) : NULL,
                      .fallbacks = scope->is_broken ? &none : &scope->options,
                      .overrides = overrides,
                      .annotation = kept},
            .case_file = entry->path,
        };
        expand_for_op(reader, entry, scope);
        arguments_free(reader);
    }
    if (!scope->is_broken && suite->errors.count == errors)
        check_keys_were_taken(entry, suite);
    free(reader);
}
