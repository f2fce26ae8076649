#include "input/log/log_input.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "input/args/arguments.h"
#include "input/args/flag.h"
#include "input/pasted/pasted.h"

static const char option[] = "--log=";

bool log_input_is_named(const char *word) {
    if (text_starts_with(word, option))
        return true;
    const char *extension = strrchr(word, '.');
    if (*word != '-' && extension && strcasecmp(extension, ".log") == 0 && access(word, F_OK) == 0)
        return true;
    return !text_starts_with(word, "--") && scanner_finds_message(word) && !pasted_is_command(word);
}

static const char *compression_of(FILE *stream) {
    static const char *const marks[][2] = {{"\x1F\x8B", "gzip"},
                                           {"\x28\xB5\x2F\xFD", "zstd"},
                                           {"\xFD\x37zXZ", "xz"},
                                           {"BZh9", "bzip2"}};
    char start[8] = "";
    // This reads nothing from a pipe, whose start could not be put back.
    const bool has_start = pread(fileno(stream), start, sizeof start - 1, 0) > 0;
    for (int i = 0; has_start && i < COUNT_OF(marks); i++) {
        if (text_starts_with(start, marks[i][0]))
            return marks[i][1];
    }
    return NULL;
}

// A log may have any length, so one of these would be read for ever.
static bool check_ends(FILE *stream, struct error *error) {
    struct stat status;
    struct stat null;
    return fstat(fileno(stream), &status) != 0 || !S_ISCHR(status.st_mode) ||
           isatty(fileno(stream)) ||
           (stat("/dev/null", &null) == 0 && null.st_rdev == status.st_rdev) ||
           FAIL(error, "it is a device, not a log");
}

static bool read_stream(FILE *stream, const char *name, struct suite *suite, struct error *error) {
    const char *compression = compression_of(stream);
    if (compression)
        return FAIL(error,
                    "%.400s is compressed; pipe it in, as in '%s -dc FILE | dnnprobe replay -'",
                    name, compression);
    return (check_ends(stream, error) || FAIL_IN(error, "%.400s", name)) &&
           log_read(&suite->log, stream, name, error);
}

static bool read_file(const char *path, struct suite *suite, struct error *error) {
    if (!*path)
        return FAIL(error, "--log=: the file name is missing");
    if (strcmp(path, "-") == 0) {
        *lookup_at(&suite->inputs, file_identify("/dev/stdin").text) = 1;
        return read_stream(stdin, "standard input", suite, error);
    }
    if (file_is_folder(path))
        return FAIL(error, "%.400s is a folder; name the logs in it", path);
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL(error, "cannot read %.400s: %s", path, strerror(errno));
    *lookup_at(&suite->inputs, file_identify(path).text) = 1;
    const bool ok = read_stream(stream, path, suite, error);
    fclose(stream);
    return ok;
}

static bool read_text(const char *text, struct suite *suite, struct error *error) {
    char *copy = memory_copy_string(text);
    FILE *stream = fmemopen(copy, strlen(copy), "r");
    const bool ok = stream ? log_read(&suite->log, stream, "the pasted text", error)
                           : FAIL(error, "cannot read the pasted text: %s", strerror(errno));
    if (stream)
        fclose(stream);
    free(copy);
    return ok;
}

void log_input_read(const char *word, struct suite *suite) {
    struct error error;
    const bool ok = text_starts_with(word, option) ? read_file(word + strlen(option), suite, &error)
                    : scanner_finds_message(word)  ? read_text(word, suite, &error)
                                                   : read_file(word, suite, &error);
    if (!ok)
        suite_reject(suite, "%s", error.message);
}

static bool expand_case(const struct logged_case *logged, struct arguments *reader,
                        struct error *error) {
    struct words words = {0};
    bool ok = words_split(logged->line, &words, &(int){0}, error);
    for (int i = 0; ok && i < words.count; i++)
        ok = arguments_read(reader, words.items[i].text, error);
    words_free(&words);
    return ok;
}

// A log is read only once, so its cases are counted here, before any of them is made.
static bool check_count(struct sweep sweep, int first, struct suite *suite, struct error *error) {
    double count = 0;
    for (int i = first; i < suite->log.count; i++) {
        char op[32];
        const char *line = suite->log.cases[i]->line;
        text_format(op, sizeof op, "%.*s", (int)strcspn(line, " "), line);
        sweep.op = flag_op(op);
        count += sweep.op ? sweep_count(&sweep, suite) : 1;
    }
    return suite->limits.cases + count <= MAX_CASES ||
           input_limits_add_cases(&suite->limits, count, error);
}

void log_input_expand(const struct presets *fallbacks, const struct presets *overrides,
                      struct suite *suite) {
    // Nothing will run, and a log that was refused for its size has many cases to make.
    if (suite->errors.count)
        return;
    struct log *log = &suite->log;
    struct arguments *reader = memory_new(1, sizeof *reader);
    const int first = log->settled;
    log_settle(log);
    struct error error;
    if (!check_count((struct sweep){.fallbacks = fallbacks, .overrides = overrides}, first, suite,
                     &error))
        suite_reject(suite, "%s", error.message);
    for (int i = first; i < log->count && !suite->is_refused; i++) {
        const struct logged_case *logged = log->cases[i];
        struct annotation annotation = {.file = memory_copy_string(logged->file),
                                        .line = (int)number_min(logged->first_line, INT32_MAX),
                                        .calls = logged->calls,
                                        .logged = logged};
        *reader =
            (struct arguments){.suite = suite,
                               .sweep = {.fallbacks = fallbacks,
                                         .overrides = overrides,
                                         .annotation = suite_keep_annotation(suite, &annotation)}};
        if (!expand_case(logged, reader, &error))
            suite_reject(suite, "%.400s:%d: %s", logged->file, annotation.line, error.message);
        arguments_free(reader);
        annotation_free(&annotation);
    }
    free(reader);
}

void log_input_warn(struct suite *suite) {
    enum { MOST_WARNINGS = 10 };
    const struct log *log = &suite->log;
    int warnings = 0;
    for (int i = 0; i < log->count && warnings < MOST_WARNINGS; i++) {
        const struct logged_case *logged = log->cases[i];
        const struct remarks *declines = &logged->declines;
        const bool is_created =
            logged->stage == CALL_CREATED || (logged->stage == CALL_EXECUTED && logged->ends_log);
        if (!is_created && (logged->stage == CALL_EXECUTED || !declines->count))
            continue;
        suite_warn(suite, "%s, line %" PRId64 ": this %s was %s%s", logged->file,
                   logged->first_line, logged->primitive,
                   !is_created                     ? "declined, and never run: "
                   : logged->stage == CALL_CREATED ? "created, but never run"
                                                   : "created again at the end, but not run",
                   is_created ? "" : declines->at[declines->count - 1].reason);
        warnings++;
    }
    for (int i = 0; i < log->remarks.count && warnings < MOST_WARNINGS; i++) {
        const struct remark *remark = &log->remarks.at[i];
        if (remark->kind == REMARK_DISPATCH)
            continue;
        suite_warn(suite, "%s, line %" PRId64 ": oneDNN says of %s: %s", remark->file, remark->line,
                   remark->subject, remark->reason);
        warnings++;
    }
}
