#include "input/args/command_line.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "input/args/arguments.h"
#include "input/args/flag.h"
#include "input/args/plugin_trust.h"
#include "input/args/quoted_lines.h"
#include "input/args/run_options.h"
#include "input/log/log_input.h"
#include "input/model/model_input.h"
#include "input/model/model_settings.h"
#include "input/pasted/pasted.h"
#include "input/selection.h"
#include "input/variants.h"
#include "input/yaml/case_file.h"
#include "input/yaml/case_folder.h"

struct command_line {
    int count;
    const struct word *words;      // those that were cut out of a quoted argument have a line
    bool *is_case_file;            // or a log or a model, which options override in the same way
    int last_input;                // the last word that brings cases, or -1
    bool has_case_files;           // among the inputs
    bool has_arguments;            // a driver or a batch file
    bool is_override[MAX_OPTIONS]; // for some case file
    bool compares;
    struct presets variant_values; // all values of the settings that `compare` varies by itself
    struct presets first_variant;
    struct presets fallbacks;
    struct model_request model_request;
    struct arguments reader;
};

// The option that a word sets. A pasted command may start with one, but sets none.
static enum option_id option_of(const char *word, struct flag *flag) {
    return pasted_is_command(word) ? OPTION_NONE : flag_option(word, flag);
}

static const struct op *driver_of(const char *word) {
    struct words words = {0};
    struct words notes = {0};
    const struct op *op = flag_op(word);
    if (pasted_is_command(word))
        pasted_split(word, &words, &notes);
    for (int i = 0; !op && i < words.count; i++)
        op = flag_op(words.items[i].text);
    words_free(&words);
    words_free(&notes);
    return op;
}

// After a driver, a word is a descriptor unless it is plainly a path.
static bool names_case_file(const char *word, bool follows_driver) {
    if (*word == '-')
        return false;
    if (!follows_driver)
        return case_folder_has_suffix(word) || strchr(word, '/') || access(word, F_OK) == 0;
    const bool may_be_named_problem = strpbrk(word, "0123456789") && !strchr("./", *word);
    return case_folder_has_suffix(word) ? !may_be_named_problem || access(word, F_OK) == 0
                                        : file_is_folder(word);
}

static void survey(struct command_line *line) {
    line->is_case_file = memory_new((size_t)line->count + 1, sizeof *line->is_case_file);
    line->last_input = -1;
    for (int i = 0; i < line->count; i++) {
        const char *word = line->words[i].text;
        struct flag flag = {0};
        const enum option_id id = option_of(word, &flag);
        line->reader.suite->given[id] = true;
        // Files that are named before it need it too. An error is reported when its word is read.
        if (id == OPTION_INPUTS && flag.value)
            run_options_set(line->reader.suite, id, flag.value, NULL, &(struct error){""});
        const bool is_pasted = pasted_is_command(word);
        line->is_case_file[i] = (id == OPTION_MODEL && flag.value) || log_input_is_named(word) ||
                                (!is_pasted && names_case_file(word, line->has_arguments));
        line->has_case_files = line->has_case_files || line->is_case_file[i];
        line->has_arguments =
            line->has_arguments || id == OPTION_BATCH || is_pasted || flag_op(word);
        if (!line->reader.first_op)
            line->reader.first_op = driver_of(word);
        if (id == OPTION_BATCH || id == OPTION_CASE || line->is_case_file[i] || is_pasted ||
            *word != '-')
            line->last_input = i;
    }
}

// A setting may stand anywhere. Its first value also covers the problems before it, and a value
// that no problem follows covers them all. Errors are reported when the word itself is read.
static void preset_settings(struct command_line *line) {
    struct arguments *reader = &line->reader;
    for (int i = line->count - 1; i >= 0; i--) {
        struct flag flag = {0};
        struct error ignored;
        const enum option_id id = option_of(line->words[i].text, &flag);
        if (!id || !flag.value || option_get(id)->scope != SCOPE_SETTING || reader->pinned[id])
            continue;
        if (!sweep_set(&reader->sweep, id, flag.value, &ignored))
            sweep_clear(&reader->sweep, id);
        reader->pinned[id] = i > line->last_input;
    }
}

// To `compare`, a setting that is given several times lists variants.
static void collect_variant_values(struct command_line *line) {
    for (int i = 0; i < line->count; i++) {
        struct flag flag = {0};
        const enum option_id id = option_of(line->words[i].text, &flag);
        if (!id || !flag.value || !variants_differ_in(id))
            continue;
        struct words *values = &line->variant_values.values[id];
        char *copy = memory_copy_string(flag.value);
        const char separator =
            id == OPTION_PLUGIN || (id == OPTION_LIB && access(copy, F_OK) == 0) ? '\0' : ',';
        for (char *cursor = copy; cursor;) {
            struct error error;
            words_add(values, text_next_field(&cursor, separator), 0);
            if (!presets_check(id, false, values->items[values->count - 1].text, &error))
                suite_reject(line->reader.suite, "%.400s: %s", line->words[i].text, error.message);
        }
        if (!line->first_variant.values[id].count)
            words_add(&line->first_variant.values[id], values->items[0].text, 0);
        free(copy);
    }
}

// --tokens and --context may stand anywhere, and hold for every model.
static void collect_model_request(struct command_line *line) {
    struct suite *suite = line->reader.suite;
    for (int i = 0; i < line->count; i++) {
        struct flag flag = {0};
        struct error error;
        const enum option_id id = option_of(line->words[i].text, &flag);
        if (!option_is_for_model(id) || id == OPTION_MODEL || !flag.value)
            continue;
        if (!suite->given[OPTION_MODEL])
            suite_reject(suite, "--%s is for --model=config.json", flag.name);
        else if (!model_request_set(&line->model_request, id, flag.value, &error))
            suite_reject(suite, "%.400s: %s", line->words[i].text, error.message);
    }
}

// Checks the values too. A word that sets nothing in a case is passed over.
static bool override(struct presets *overrides, const char *word, bool only_settings,
                     struct error *error) {
    struct flag flag = {0};
    const enum option_id id = option_of(word, &flag);
    for (enum option_id other = OPTION_FIRST; id == OPTION_RESET && other;
         other = option_next(other)) {
        if (option_changes_problems(other))
            words_free(&overrides->values[other]);
    }
    if (!id || !flag.value ||
        !(option_get(id)->scope == SCOPE_SETTING ||
          (!only_settings && option_changes_problems(id))))
        return true;
    struct words values = {0};
    bool ok = true;
    presets_split(id, flag.value, &values);
    for (int i = 0; ok && i < values.count; i++)
        ok = presets_check(id, true, values.items[i].text, error) || FAIL_IN(error, "%.400s", word);
    if (ok)
        presets_set(overrides, id, &values);
    words_free(&values);
    return ok;
}

// A case file yields to the options before it, and to those after the last input.
static void read_case_file(struct command_line *line, int at) {
    struct presets overrides = {0};
    struct error ignored;
    for (int i = line->last_input; i > at; i--)
        override(&overrides, line->words[i].text, true, &ignored);
    for (int i = 0; i < line->count; i++) {
        if (i < at || i > line->last_input)
            override(&overrides, line->words[i].text, false, &ignored);
    }
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        if (line->first_variant.values[id].count)
            presets_set(&overrides, id, &line->first_variant.values[id]);
    }
    struct flag flag = {0};
    if (option_of(line->words[at].text, &flag) == OPTION_MODEL) {
        model_input_read(flag.value, &line->model_request, &line->fallbacks, &overrides,
                         line->reader.suite);
    } else if (!log_input_is_named(line->words[at].text)) {
        line->reader.suite->is_in_pasted_file = line->words[at].line;
        case_file_read(line->words[at].text, &line->fallbacks, &overrides, line->reader.suite);
    } else if (!line->reader.suite->only_counts) {
        // Logs that follow each other are those of one model, so equal calls in them are one case.
        log_input_read(line->words[at].text, line->reader.suite);
        if (at + 1 == line->count || !log_input_is_named(line->words[at + 1].text))
            log_input_expand(&line->fallbacks, &overrides, line->reader.suite);
    }
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id))
        line->is_override[id] |= overrides.values[id].count > 0;
    presets_free(&overrides);
    line->reader.problems++;
    line->reader.stranded[0] = '\0';
}

static bool read_word(struct command_line *line, int at, struct error *error) {
    const char *word = line->words[at].text;
    struct flag flag = {0};
    const enum option_id id = option_of(word, &flag);
    if (id && flag.value && (line->variant_values.values[id].count || option_is_for_model(id)))
        return true;
    line->reader.is_typed = !line->words[at].line;
    const bool is_for_files = line->has_case_files && line->is_case_file[line->last_input] &&
                              (!line->has_arguments || at > line->last_input);
    if (!(is_for_files && id && flag.value && option_changes_problems(id)))
        return arguments_read(&line->reader, word, error);
    struct presets scratch = {0};
    const bool ok = override(&scratch, word, false, error);
    presets_free(&scratch);
    return ok;
}

// Each error in a case file is listed. Among other words, one error would cause the next.
static void read_words(struct command_line *line) {
    struct suite *suite = line->reader.suite;
    struct error error;
    bool ok = true;
    for (int i = 0; i < line->count && !suite->limits.is_stopped; i++) {
        if (line->is_case_file[i])
            read_case_file(line, i);
        else if (ok)
            ok = read_word(line, i, &error);
    }
    if (!ok || !arguments_end(&line->reader, &error))
        suite_reject(suite, "%s", error.message);
}

static bool finish(const struct command_line *line, struct error *error) {
    struct suite *suite = line->reader.suite;
    if (suite->given[OPTION_BY] && !line->compares)
        return FAIL(error, "--by is for 'dnnprobe compare'");
    if (suite->given[OPTION_TIME] || suite->given[OPTION_COUNT])
        return FAIL(error, "--time and --count are for 'dnnprobe fuzz'");
    if (suite->count == 0 && suite->unmatched)
        return FAIL(error,
                    "--match left none of the %d cases; in its basic regular expressions, write "
                    "\\| for 'or'",
                    suite->unmatched);
    if (suite->count == 0)
        return FAIL(error, "there is nothing to run: the case files have no 'cases'");
    if (!selection_apply_labels(suite, error) || !run_options_check_files(suite, error) ||
        (line->compares && !variants_assign(suite, &line->variant_values, error)))
        return false;
    model_settings_apply(suite);
    selection_apply_shard(suite);
    for (enum option_id id = OPTION_FIRST; id && !line->has_arguments; id = option_next(id)) {
        if (line->is_override[id] && !suite->took_override[id])
            suite_warn(suite, "--%s has no effect: no case's driver takes it",
                       option_get(id)->name);
    }
    return !suite->count || suite_number(suite, OPTION_START) < suite->count ||
           FAIL(error, "--start leaves none of the %d cases; they are counted from 0",
                suite->count);
}

static int in_reading_order(const void *a, const void *b) {
    return strverscmp(((const struct word *)a)->text, ((const struct word *)b)->text);
}

static void read_once(int count, const struct word *words, const char *default_mode, bool compares,
                      struct suite *suite) {
    struct command_line *line = memory_new(1, sizeof *line);
    line->count = count;
    line->words = words;
    line->compares = compares;
    line->reader.sweep.overrides = &line->first_variant;
    words_add(&line->fallbacks.values[OPTION_MODE], default_mode, 0);
    line->reader.suite = suite;
    line->reader.sweep.fallbacks = &line->fallbacks;
    survey(line);
    if (compares)
        collect_variant_values(line);
    collect_model_request(line);
    preset_settings(line);
    read_words(line);
    lookup_free(&suite->occurrences);

    struct error error;
    if (suite->errors.count)
        qsort(suite->errors.items, (size_t)suite->errors.count, sizeof *suite->errors.items,
              in_reading_order);
    else if (!suite->only_counts && !finish(line, &error))
        suite_reject(suite, "%s", error.message);
    arguments_free(&line->reader);
    presets_free(&line->fallbacks);
    presets_free(&line->variant_values);
    presets_free(&line->first_variant);
    free(line->is_case_file);
    free(line);
}

// A million cases take many seconds to make, so the input is first only counted.
static void count_and_read(int count, const struct word *words, const char *default_mode,
                           bool compares, struct suite *suite) {
    struct suite counted = {.only_counts = true};
    read_once(count, words, default_mode, compares, &counted);
    if (counted.is_refused) {
        words_add_all(&suite->errors, &counted.errors);
        suite->unlisted_errors = counted.unlisted_errors;
    }
    const bool is_refused = counted.is_refused;
    suite->limits.pipes = counted.limits.pipes;
    counted.limits.pipes = (struct words){0};
    suite_free(&counted);
    if (!is_refused)
        read_once(count, words, default_mode, compares, suite);
}

// The words of a quoted argument are pasted text, though they are read as the command line's own.
static void drop_quoted_plugins(struct words *words, struct suite *suite) {
    struct words kept = {0};
    struct flag flag = {0};
    struct error error;
    for (int i = 0; i < words->count; i++) {
        if (!words->items[i].line && option_of(words->items[i].text, &flag) == OPTION_PLUGIN)
            suite->given[OPTION_PLUGIN] = true;
    }
    for (const struct word *word = words->items; word < words->items + words->count; word++) {
        if (!word->line || option_of(word->text, &flag) != OPTION_PLUGIN || !flag.value)
            words_add(&kept, word->text, word->line);
        else if (!plugin_trust_pass_over(suite, flag.value, "pasted text", &error))
            suite_reject(suite, "%.400s: %s", word->text, error.message);
    }
    words_free(words);
    *words = kept;
}

static bool has_case_on(const struct suite *suite, const char *plugin) {
    struct problem *problem = memory_new(1, sizeof *problem);
    bool has_one = false;
    for (int i = 0; !has_one && i < suite->count; i++) {
        if (suite->cases[i].has_plugin) {
            suite_get(suite, i, problem);
            has_one = strcmp(problem->settings.environment.plugin, plugin) == 0;
        }
    }
    free(problem);
    return has_one;
}

// Either slip would let a run pass that has not checked the kernel that was meant.
static void warn_of_lost_plugins(const struct words *words, struct suite *suite) {
    struct words named = {0};
    for (int i = 0; i < words->count; i++) {
        struct flag flag = {0};
        if (option_of(words->items[i].text, &flag) == OPTION_PLUGIN && flag.value &&
            !words_contain(&named, flag.value))
            words_add(&named, flag.value, 0);
    }
    if (named.count == 1 && !*named.items[0].text)
        suite_warn(suite, "an empty --plugin= tests the library, and no plug-in");
    for (int i = 0; named.count > 1 && i < named.count; i++) {
        if (*named.items[i].text && !has_case_on(suite, named.items[i].text))
            suite_warn(suite, "--plugin=%.200s gets no case; only compare gives a case to several",
                       named.items[i].text);
    }
    words_free(&named);
}

bool command_line_read(int count, char *const *words, const char *default_mode, bool compares,
                       struct suite *suite) {
    struct words split = {0};
    struct error error;
    for (int i = 0; i < count && !suite->errors.count; i++) {
        if (!quoted_lines_split(words[i], &suite->limits, &split, &error))
            suite_reject(suite, "%s", error.message);
    }
    drop_quoted_plugins(&split, suite);
    if (!suite->errors.count)
        count_and_read(split.count, split.items, default_mode, compares, suite);
    if (!suite->errors.count && !compares)
        warn_of_lost_plugins(&split, suite);
    words_free(&split);
    return suite->errors.count == 0;
}
