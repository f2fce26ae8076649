#include "input/arguments.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/number.h"
#include "input/batch.h"
#include "input/sweep.h"

enum { DEEPEST_INCLUDE = 32, MOST_WORDS = 20000000 };

struct reader {
    struct suite *suite;
    struct sweep sweep;
    const struct op *first_op; // decides what options mean before a driver is named
    struct words verbatim;     // the options of a driver that dnnprobe lacks
    bool unused[OPTION_COUNT]; // given since the last problem
    bool pinned[OPTION_COUNT]; // a setting after the last problem: it holds for the whole run
    int problems;
    int words;
    struct words batches; // every file read so far
    int depth;            // of includes
    const char *paths[DEEPEST_INCLUDE];
    struct stat files[DEEPEST_INCLUDE];
    bool error_is_placed; // it has its file, line and word
};

// A word that starts with two dashes, in its parts.
struct flag {
    char name[64];
    const char *value; // NULL without '='
};

static struct flag split_flag(const char *word) {
    struct flag flag;
    const size_t length = strcspn(word + 2, "=");
    text_format(flag.name, sizeof flag.name, "%.*s", (int)length, word + 2);
    flag.value = word[2 + length] ? word + 3 + length : NULL;
    return flag;
}

static bool changes_problems(enum option_id id) {
    return option_get(id)->scope == SCOPE_PROBLEM || option_get(id)->scope == SCOPE_FILTER;
}

static void reset(struct reader *reader, bool keep_unused) {
    words_free(&reader->verbatim);
    for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT; id++) {
        if (changes_problems(id) && !(keep_unused && reader->unused[id]))
            sweep_clear(&reader->sweep, id);
    }
}

static bool read_word(struct reader *reader, const char *word, struct error *error);

static bool enter_batch(struct reader *reader, const char *path, struct error *error) {
    struct stat status = {0};
    stat(path, &status);
    for (int i = 0; i < reader->depth; i++) {
        if (reader->files[i].st_dev == status.st_dev && reader->files[i].st_ino == status.st_ino)
            return FAIL(error, "this is an include loop: %s is already being read", path);
    }
    if (reader->depth == DEEPEST_INCLUDE)
        return FAIL(error, "batch files are nested more than %d deep", DEEPEST_INCLUDE);
    reader->files[reader->depth] = status;
    reader->paths[reader->depth++] = path;

    for (int i = 0; i < reader->batches.count; i++) {
        if (strcmp(reader->batches.items[i].text, path) == 0)
            return true;
    }
    words_add(&reader->batches, path, 0);
    return true;
}

// NOLINTBEGIN(misc-no-recursion): batch files include each other, at most DEEPEST_INCLUDE deep
static bool read_batch(struct reader *reader, const char *name, struct error *error) {
    if (!*name)
        return FAIL(error, "the file name is missing");
    struct text path = {0};
    struct words words = {0};
    const char *includer = reader->depth ? reader->paths[reader->depth - 1] : NULL;
    bool ok = batch_locate(name, includer, &reader->batches, &path, error) &&
              enter_batch(reader, path.data, error);
    if (ok) {
        ok = batch_read(path.data, &words, error);
        // Opening a file costs as much as reading a few hundred words.
        reader->words += 200;
        for (int i = 0; ok && i < words.count; i++) {
            ok = read_word(reader, words.items[i].text, error);
            if (!ok && !reader->error_is_placed)
                error_add_context(error, "%s:%d: %s", path.data, words.items[i].line,
                                  words.items[i].text);
            reader->error_is_placed = !ok;
        }
        reader->depth--;
    }
    words_free(&words);
    text_free(&path);
    return ok;
}

static bool find_option(const struct reader *reader, const struct flag *flag, enum option_id *id,
                        struct error *error) {
    const struct op *op = reader->sweep.op ? reader->sweep.op : reader->first_op;
    if (option_find(flag->name, op ? &op->driver : NULL, id, error))
        return true;
    for (int i = 0; !flag->value && i < op_count(); i++) {
        const char *const names[] = {op_at(i)->driver.name};
        if (names_nearest(NAMES(names), flag->name) || text_starts_with(flag->name, names[0]))
            return FAIL(error, "unknown driver; did you mean --%s?", names[0]);
    }
    return false;
}

static bool read_option(struct reader *reader, const struct flag *flag, struct error *error) {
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
    if (id == OPTION_SAME_PD_CHECK && strcasecmp(value, "true") == 0)
        suite_warn(reader->suite,
                   "--attr-same-pd-check has no effect: dnnprobe does not make that check");
    if (option->scope == SCOPE_IGNORED)
        return true;
    int64_t number = 0;
    if (option->scope == SCOPE_REPORT && option->most > 0 && *value &&
        !number_parse_integer(value, 0, (int64_t)option->most, &number, error))
        return false;
    if (option->scope == SCOPE_REPORT) {
        free(reader->suite->reports[id]);
        reader->suite->reports[id] = *value ? memory_copy_string(value) : NULL;
        return *value || *option->default_text || FAIL(error, "the file name is missing");
    }
    reader->unused[id] = true;
    if (!reader->pinned[id])
        return sweep_set(&reader->sweep, id, value, error);
    struct sweep overridden = {0};
    const bool valid = sweep_set(&overridden, id, value, error);
    sweep_free(&overridden);
    return valid;
}

// Such a case is skipped, so its options are not swept. The graph driver's problem is --case.
static bool read_verbatim(struct reader *reader, const char *word, struct error *error) {
    if (*word == '-' && !text_starts_with(word, "--case=")) {
        const size_t length = strcspn(word, "=");
        for (int i = 0; i < reader->verbatim.count; i++) {
            if (strncmp(reader->verbatim.items[i].text, word, length + 1) == 0)
                reader->verbatim.items[i].text[0] = '\0';
        }
        words_add(&reader->verbatim, word, 0);
        return true;
    }
    struct text problem = {0};
    for (int i = 0; i < reader->verbatim.count; i++)
        text_printf(&problem, "%s%s", reader->verbatim.items[i].text,
                    *reader->verbatim.items[i].text ? " " : "");
    text_add(&problem, word);
    reader->problems++;
    const bool ok = sweep_expand(&reader->sweep, problem.data, reader->suite, error);
    text_free(&problem);
    return ok;
}

static bool read_word(struct reader *reader, const char *word, struct error *error) {
    if (++reader->words > MOST_WORDS)
        return FAIL(error, "the batch files expand to more than %d words", MOST_WORDS);
    if (text_starts_with(word, "-v") && isdigit((unsigned char)word[2]))
        return read_option(reader, &(struct flag){"verbose", word + 2}, error);
    if (reader->sweep.op && !reader->sweep.op->driver.syntax && *word && suite_is_verbatim(word))
        return read_verbatim(reader, word, error);
    if (text_starts_with(word, "--")) {
        const struct flag flag = split_flag(word);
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
    if (!reader->sweep.op)
        return FAIL(error, "name a driver first, such as --conv or --matmul");
    reader->problems++;
    memset(reader->unused, 0, sizeof reader->unused);
    return sweep_expand(&reader->sweep, word, reader->suite, error);
}
// NOLINTEND(misc-no-recursion)

// The option that a word sets, or OPTION_NONE.
static enum option_id option_of(const char *word, struct flag *flag) {
    enum option_id id = OPTION_NONE;
    struct error ignored;
    if (text_starts_with(word, "--")) {
        *flag = split_flag(word);
        option_find(flag->name, NULL, &id, &ignored);
    }
    return id;
}

// A setting may stand anywhere. Its first value also covers the problems before it, and a value
// that no problem follows covers them all. Errors are reported when the word itself is read.
static void preset_settings(struct reader *reader, int count, char *const *arguments) {
    bool problem_follows = false;
    for (int i = count - 1; i >= 0; i--) {
        struct flag flag = {0};
        struct error ignored;
        const enum option_id id = option_of(arguments[i], &flag);
        problem_follows = problem_follows || id == OPTION_BATCH || *arguments[i] != '-';
        if (!id || !flag.value || option_get(id)->scope != SCOPE_SETTING || reader->pinned[id])
            continue;
        if (!sweep_set(&reader->sweep, id, flag.value, &ignored))
            sweep_clear(&reader->sweep, id);
        reader->pinned[id] = !problem_follows;
    }
}

static bool read_command_line(struct reader *reader, int count, char *const *arguments,
                              struct error *error) {
    const char *stranded = NULL;
    for (int i = 0; i < count; i++) {
        const int problems = reader->problems;
        if (!read_word(reader, arguments[i], error))
            return reader->error_is_placed ? false : FAIL_IN(error, "%s", arguments[i]);
        struct flag flag = {0};
        const enum option_id id = option_of(arguments[i], &flag);
        if (reader->problems > problems)
            stranded = NULL;
        else if (!stranded && id && changes_problems(id))
            stranded = arguments[i];
    }
    if (reader->problems == 0)
        return FAIL(error, "there is no problem to run; give a descriptor, as in --%s %s",
                    (reader->sweep.op ? reader->sweep.op : op_at(0))->driver.name,
                    (reader->sweep.op ? reader->sweep.op : op_at(0))->driver.example);
    if (stranded)
        return FAIL(error,
                    "%.400s: this option comes after the last problem, so it would change "
                    "nothing; move it before the problem",
                    stranded);
    if (reader->suite->cases.count == 0)
        return FAIL(error, "--match left none of the %d cases", reader->suite->unmatched);
    return true;
}

bool arguments_read(int count, char *const *arguments, const char *default_mode,
                    struct suite *suite, struct error *error) {
    struct reader *reader = memory_new(1, sizeof *reader);
    reader->suite = suite;
    sweep_set(&reader->sweep, OPTION_MODE, default_mode, error);
    for (int i = 0; !reader->first_op && i < count; i++)
        reader->first_op = text_starts_with(arguments[i], "--") ? op_find(arguments[i] + 2) : NULL;
    preset_settings(reader, count, arguments);
    const bool ok = read_command_line(reader, count, arguments, error);
    sweep_free(&reader->sweep);
    words_free(&reader->batches);
    words_free(&reader->verbatim);
    free(reader);
    return ok;
}
