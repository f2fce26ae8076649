#include "input/args/arguments.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "input/args/batch.h"
#include "input/args/flag.h"
#include "input/args/old_spelling.h"
#include "input/args/plugin_trust.h"
#include "input/args/run_options.h"
#include "input/guesses.h"
#include "input/pasted/echoes.h"
#include "input/pasted/pasted.h"

enum { MOST_VERBATIM = 100 };

static void reset(struct arguments *reader, bool keep_unused) {
    words_free(&reader->verbatim);
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (option_changes_problems(id) && !reader->pinned[id] &&
            !(keep_unused && reader->unused[id]))
            sweep_clear(&reader->sweep, id);
    }
}

static bool read_word(struct arguments *reader, const char *word, struct error *error);

// For an error, which has named the word at fault within a pasted command.
static const char *name_of(const char *word) {
    return pasted_is_command(word) ? "the pasted command" : word;
}

static const struct op *op_of(const struct arguments *reader) {
    return reader->sweep.op ? reader->sweep.op : reader->first_op;
}

static bool locate(const struct arguments *reader, const char *name, struct text *path,
                   struct error *error) {
    const struct batch_places places = {
        reader->depth ? reader->open[reader->depth - 1].path : reader->case_file, &reader->batches,
        reader->suite->values[OPTION_INPUTS], op_of(reader) ? op_of(reader)->name : NULL};
    return *name ? batch_locate(name, &places, path, error)
                 : FAIL(error, "the file name is missing");
}

static bool enter_batch(struct arguments *reader, const char *path, const char *identity,
                        struct error *error) {
    for (int i = 0; i < reader->depth; i++) {
        if (strcmp(reader->open[i].identity, identity) == 0)
            return FAIL(error, "this is an include loop: %s is already being read", path);
    }
    if (reader->depth == DEEPEST_INCLUDE) {
        reader->suite->limits.is_stopped = true;
        return FAIL(error, "batch files are nested more than %d deep", DEEPEST_INCLUDE);
    }
    reader->open[reader->depth++] = (struct open_batch){path, identity};
    *lookup_at(&reader->suite->inputs, identity) = 1;
    if (!words_contain(&reader->batches, path))
        words_add(&reader->batches, path, 0);
    return true;
}

// NOLINTBEGIN(misc-no-recursion): batch files include each other, at most DEEPEST_INCLUDE deep
static bool read_batch(struct arguments *reader, const char *name, struct error *error) {
    struct text path = {0};
    struct words words = {0};
    bool ok = locate(reader, name, &path, error);
    const struct file_identity identity = file_identify(text_string(&path));
    ok = ok && enter_batch(reader, path.data, identity.text, error);
    if (ok) {
        struct echoes *outer = reader->echoes;
        struct echoes echoes = {.is_list = true};
        reader->echoes = &echoes;
        ok = batch_read(path.data, &reader->suite->limits, &words, error);
        for (int i = 0; ok && i < words.count; i++) {
            ok = read_word(reader, words.items[i].text, error);
            if (!ok && !reader->error_is_placed)
                error_add_context(error, "%s:%d: %s", path.data, words.items[i].line,
                                  name_of(words.items[i].text));
            reader->error_is_placed = !ok;
        }
        echoes_clear(&echoes);
        reader->echoes = outer;
        reader->depth--;
    }
    words_free(&words);
    text_free(&path);
    return ok;
}

static bool find_option(const struct arguments *reader, const struct flag *flag, enum option_id *id,
                        struct error *error) {
    if (option_find(flag->name, op_of(reader), id, error))
        return true;
    const char *guess = guesses_find(flag->name);
    if (guess && option_named(guess, NULL))
        error_set(error, "unknown option; did you mean --%s?", guess);
    for (int i = 0; !flag->value && i < op_count(); i++) {
        const char *const names[] = {op_at(i)->name};
        if (names_nearest(NAMES(names), flag->name) || text_starts_with(flag->name, names[0]))
            return FAIL(error, "unknown driver; did you mean --%s?", names[0]);
    }
    return false;
}

static bool read_problem(struct arguments *reader, const char *descriptor, struct error *error) {
    if (!reader->sweep.op)
        return FAIL(error, "name a driver first, such as --conv or --matmul");
    reader->problems++;
    memset(reader->unused, 0, sizeof reader->unused);
    return sweep_expand(&reader->sweep, descriptor, reader->suite, error);
}

static bool read_graph_file(struct arguments *reader, const char *name, struct error *error) {
    struct text path = {0};
    struct text descriptor = {0};
    bool ok = locate(reader, name, &path, error);
    text_printf(&descriptor, "--case=%s", text_string(&path));
    ok = ok && read_problem(reader, descriptor.data, error);
    text_free(&path);
    text_free(&descriptor);
    return ok;
}

static const char *describe_place(const struct arguments *reader) {
    return reader->depth              ? "a batch file"
           : reader->case_file        ? "a case's 'args'"
           : reader->sweep.annotation ? "a log"
                                      : "pasted text";
}

static bool read_option(struct arguments *reader, const struct flag *flag, struct error *error) {
    enum option_id id = OPTION_NONE;
    if (!find_option(reader, flag, &id, error))
        return false;
    const struct option *option = option_get(id);
    if (option->value_name && !flag->value)
        return FAIL(error, "it needs a value, joined by '=': --%s=%s", option->name,
                    option->value_name);
    if (id == OPTION_RESET) {
        reset(reader, false);
        return !flag->value || FAIL(error, "it takes no value");
    }
    const char *value = flag->value ? flag->value : "";
    if (id == OPTION_BATCH)
        return read_batch(reader, value, error);
    if (id == OPTION_CASE)
        return read_graph_file(reader, value, error);
    if (id == OPTION_PLUGIN && (!reader->is_typed || reader->depth))
        return plugin_trust_pass_over(reader->suite, value, describe_place(reader), error);
    if (id == OPTION_LOG)
        return FAIL(error, "it is for the command line, where --yaml=FILE turns a log into cases");
    if (option_is_for_model(id))
        return FAIL(error, "it is for the command line");
    if (id == OPTION_SAME_PD_CHECK && strcasecmp(value, "true") == 0)
        suite_warn(reader->suite,
                   "--attr-same-pd-check has no effect: dnnprobe does not make that check");
    if (option->scope == SCOPE_IGNORED)
        return true;
    if (reader->case_file && option_is_for_run(id) &&
        (option->scope == SCOPE_RUN || option_names_file(id)))
        return FAIL(error, "it would hold for the whole run, and not for this case; make it a key");
    if (option_is_for_run(id))
        return run_options_set(reader->suite, id, value, reader->case_file, error);
    reader->unused[id] = true;
    if (reader->suite->only_counts) {
        if (!reader->pinned[id])
            sweep_set_unchecked(&reader->sweep, id, value);
        return true;
    }
    if (!reader->pinned[id])
        return sweep_set(&reader->sweep, id, value, error);
    struct sweep overridden = {0};
    const bool valid = sweep_set(&overridden, id, value, error);
    sweep_free(&overridden);
    return valid;
}

// Such a case is skipped, so its options are not swept.
static bool read_verbatim(struct arguments *reader, const char *word, struct error *error) {
    struct words *options = &reader->verbatim;
    if (*word == '-') {
        const size_t length = strcspn(word, "=");
        int kept = 0;
        for (int i = 0; i < options->count; i++) {
            if (strncmp(options->items[i].text, word, length + 1) == 0)
                free(options->items[i].text);
            else
                options->items[kept++] = options->items[i];
        }
        options->count = kept;
        words_add(options, word, 0);
        return options->count <= MOST_VERBATIM ||
               FAIL(error, "a problem may have at most %d options", MOST_VERBATIM);
    }
    struct text problem = {0};
    for (int i = 0; i < options->count; i++)
        text_printf(&problem, "%s ", options->items[i].text);
    text_add(&problem, word);
    reader->problems++;
    const bool ok = sweep_expand(&reader->sweep, problem.data, reader->suite, error);
    text_free(&problem);
    return ok;
}

static bool read_current(struct arguments *reader, const char *word, struct error *error) {
    if (text_starts_with(word, "-v") && isdigit((unsigned char)word[2]))
        return read_option(reader, &(struct flag){"verbose", word + 2}, error);
    if (reader->sweep.op && !reader->sweep.op->syntax && *word && suite_is_verbatim(word))
        return read_verbatim(reader, word, error);
    if (text_starts_with(word, "--")) {
        const struct flag flag = flag_split(word);
        const struct op *op = flag.value ? NULL : op_find(flag.name);
        if (!op)
            return read_option(reader, &flag, error);
        if (reader->sweep.op && reader->sweep.op != op)
            reset(reader, true);
        reader->sweep.op = op;
        return true;
    }
    if (*word == '-')
        return FAIL(error, "options start with two dashes");
    return read_problem(reader, word, error);
}

// A pasted command is whole, so it gets no earlier problem's options, and leaves none behind. The
// user's settings, and options given just for it, override its own.
static struct arguments *start_pasted(const struct arguments *outer) {
    struct arguments *reader = memory_new(1, sizeof *reader);
    *reader = (struct arguments){
        .suite = outer->suite,
        .sweep = {.fallbacks = outer->sweep.fallbacks,
                  .overrides = outer->sweep.overrides,
                  .annotation = outer->sweep.annotation},
        .case_file = outer->case_file,
        .is_pasted = true,
        .depth = outer->depth,
        .pasted_depth = outer->depth,
    };
    memcpy(reader->open, outer->open, sizeof reader->open);
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (!outer->sweep.values[id].count)
            continue;
        const bool is_given = outer->suite->given[option_family(id)];
        const bool is_inherited =
            !option_changes_problems(id) || (is_given && (!outer->sweep.op || outer->unused[id]));
        if (is_inherited)
            words_add_all(&reader->sweep.values[id], &outer->sweep.values[id]);
        reader->pinned[id] = is_given && is_inherited;
    }
    return reader;
}

static bool read_command(struct arguments *outer, const struct word *words, int count,
                         struct error *error) {
    struct arguments *reader = start_pasted(outer);
    bool ok = true;
    arguments_look_ahead(reader, words, count);
    for (int i = 0; ok && i < count; i++)
        ok = arguments_read(reader, words[i].text, error);
    ok = ok && arguments_end(reader, error);
    outer->problems += reader->problems;
    arguments_free(reader);
    free(reader);
    return ok;
}

static bool read_pasted(struct arguments *reader, const char *text, struct error *error) {
    struct words words = {0};
    struct words notes = {0};
    struct echoes own = {0};
    struct echoes *echoes = reader->echoes ? reader->echoes : &own;
    bool ok = true;
    pasted_split(text, &words, &notes);
    for (int i = 0; i < notes.count; i++)
        suite_warn(reader->suite, "%s", notes.items[i].text);
    for (int first = 0, end = 0; ok && end < words.count; end++) {
        if (*words.items[end].text)
            continue;
        const bool is_output = words.items[end].line == PASTED_OUTPUT;
        if (!is_output || !echoes_has(echoes, reader->suite, words.items + first, end - first)) {
            const int earlier = reader->suite->count;
            ok = read_command(reader, words.items + first, end - first, error);
            echoes_note_command(echoes, reader->suite, earlier, is_output);
        } else if (echoes->follows_command) {
            suite_warn(reader->suite, "the pasted output repeats the cases of its command, so only "
                                      "the command is run");
        }
        first = end + 1;
    }
    echoes_clear(&own);
    words_free(&words);
    words_free(&notes);
    return ok;
}

static bool read_word(struct arguments *reader, const char *word, struct error *error) {
    // Only a batch file can bring a pasted command into another, so the nesting is bounded.
    if (pasted_holds_command(word) && !(reader->is_pasted && reader->depth == reader->pasted_depth))
        return read_pasted(reader, word, error);
    if (reader->echoes)
        echoes_clear(reader->echoes);
    const struct old_context context = {op_of(reader), reader->is_pasted,
                                        &reader->has_output_scale};
    struct words today = {0};
    struct text note = {0};
    bool ok = old_spelling_translate(word, context, &today, &note, error);
    if (note.length)
        suite_warn(reader->suite, "%s", note.data);
    else if (ok)
        ok = read_current(reader, word, error);
    for (int i = 0; ok && i < today.count; i++)
        ok = read_current(reader, today.items[i].text, error);
    words_free(&today);
    text_free(&note);
    return ok;
}

bool arguments_read(struct arguments *reader, const char *word, struct error *error) {
    const int problems = reader->problems;
    reader->error_is_placed = false;
    if (!read_word(reader, word, error))
        return reader->error_is_placed ? false : FAIL_IN(error, "%.400s", name_of(word));
    struct flag flag = {0};
    const enum option_id id = flag_option(word, &flag);
    if (reader->problems > problems)
        reader->stranded[0] = '\0';
    else if (!reader->stranded[0] &&
             (id ? option_changes_problems(id) : old_spelling_changes_problems(word)))
        text_copy(reader->stranded, sizeof reader->stranded, word);
    return true;
}
// NOLINTEND(misc-no-recursion)

void arguments_look_ahead(struct arguments *reader, const struct word *words, int count) {
    for (int i = 0; i < count; i++) {
        struct flag flag = {0};
        const enum option_id id = flag_option(words[i].text, &flag);
        if (!reader->first_op)
            reader->first_op = flag_op(words[i].text);
        if (id && id != OPTION_PLUGIN && flag.value && option_get(id)->scope == SCOPE_SETTING &&
            !reader->sweep.values[id].count &&
            !sweep_set(&reader->sweep, id, flag.value, &(struct error){""}))
            sweep_clear(&reader->sweep, id);
    }
}

bool arguments_end(const struct arguments *reader, struct error *error) {
    const struct op *op = reader->sweep.op ? reader->sweep.op : op_at(0);
    if (reader->problems == 0)
        return FAIL(error, "there is no problem to run; give a descriptor, as in --%s %s", op->name,
                    op->example);
    return !reader->stranded[0] ||
           FAIL(error,
                "%s: this option comes after the last problem, so it would change "
                "nothing; move it before the problem",
                reader->stranded);
}

void arguments_free(struct arguments *reader) {
    sweep_free(&reader->sweep);
    words_free(&reader->batches);
    words_free(&reader->verbatim);
}
