// The files that a run writes, held against each other and against those that it reads.
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/stream.h"
#include "input/args/run_options.h"

// What a file is to the run, beyond being one of its inputs.
struct use {
    const char *prefix; // stands before the option's name in a message
    enum option_id option;
    struct file_identity identity;
};

struct uses {
    struct use at[MAX_OPTIONS];
    int count;
};

static void add_use(struct uses *uses, const char *prefix, enum option_id option,
                    const char *path) {
    uses->at[uses->count++] = (struct use){prefix, option, file_identify(path)};
}

static void add_journal(struct uses *uses, enum option_id option, const char *report) {
    struct text path = {0};
    text_printf(&path, "%s" JOURNAL_SUFFIX, report);
    add_use(uses, "the journal of ", option, path.data);
    text_free(&path);
}

// Only --json may replace the results that the run resumes from.
static bool check_output(const struct suite *suite, const struct uses *uses, enum option_id id,
                         const char *path, struct error *error) {
    const char *name = option_get(id)->name;
    const struct file_identity identity = file_identify(path);
    if (lookup_get(&suite->inputs, identity.text))
        return FAIL(error, "--%s=%s would overwrite an input", name, path);
    for (const struct use *use = uses->at; use < uses->at + uses->count; use++) {
        const bool is_resumed = id == OPTION_JSON && use->option == OPTION_RESUME && !*use->prefix;
        if (!is_resumed && strcmp(identity.text, use->identity.text) == 0)
            return FAIL(error, "%s--%s and --%s name the same file, %s", use->prefix,
                        option_get(use->option)->name, name, path);
    }
    return true;
}

// A file of weights belongs to one case, and is nothing else.
static bool check_saved_weights(const struct suite *suite, const struct uses *uses,
                                struct error *error) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct lookup saved = {0};
    const char *path = problem->settings.save_packed;
    bool ok = true;
    for (int i = 0; ok && i < suite->count; i++) {
        if (!suite->cases[i].saves_packed)
            continue;
        suite_get(suite, i, problem);
        if ((*lookup_at(&saved, file_identify(path).text))++)
            ok = FAIL(error,
                      "--save-packed=%s holds the weights of one case, but several would write it",
                      path);
        else if (strcmp(path, STREAM_STANDARD_OUTPUT) == 0)
            ok = FAIL(error, "--save-packed needs a file; - is only for reports");
        else if (problem->settings.mode == MODE_INITIALIZE ||
                 problem->settings.mode == MODE_BITWISE)
            ok = FAIL(error, "--save-packed needs a mode that runs the case once, such as C");
        else
            ok = check_output(suite, uses, OPTION_SAVE_PACKED, path, error);
    }
    lookup_free(&saved);
    free(problem);
    return ok;
}

// A report that is sent to - has standard output to itself.
static bool check_standard_output(const struct suite *suite, struct error *error) {
    static const char *const names[] = {STREAM_STANDARD_OUTPUT, "/dev/stdout", "/dev/fd/1"};
    enum option_id first = OPTION_NONE;
    bool is_reserved = false;
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        const char *path = option_is_report(id) ? suite->values[id] : NULL;
        if (!path || names_find(NAMES(names), path) < 0)
            continue;
        is_reserved = is_reserved || strcmp(path, STREAM_STANDARD_OUTPUT) == 0;
        if (first && is_reserved)
            return FAIL(error, "--%s and --%s both go to standard output; give one of them a file",
                        option_get(first)->name, option_get(id)->name);
        first = id;
    }
    return true;
}

static bool check_reports(const struct suite *suite, struct uses *uses, struct error *error) {
    for (enum option_id id = OPTION_FIRST; id; id = option_next(id)) {
        const char *path = option_is_report(id) ? suite->values[id] : NULL;
        if (!path || stream_is_named(path))
            continue;
        if (!check_output(suite, uses, id, path, error))
            return false;
        add_use(uses, "", id, path);
        if (id == OPTION_JSON)
            add_journal(uses, id, path);
    }
    return true;
}

bool run_options_check_files(const struct suite *suite, struct error *error) {
    const char *baseline = suite->values[OPTION_BASELINE];
    const char *resumed = suite->values[OPTION_RESUME];
    if (baseline && resumed && file_is_same(baseline, resumed))
        return FAIL(error,
                    "--baseline and --resume name the same file, %s, whose cases would be compared "
                    "with themselves",
                    resumed);
    struct uses *uses = memory_new(1, sizeof *uses);
    if (baseline)
        add_use(uses, "", OPTION_BASELINE, baseline);
    if (resumed) {
        add_use(uses, "", OPTION_RESUME, resumed);
        add_journal(uses, OPTION_RESUME, resumed);
    }
    const bool ok = check_standard_output(suite, error) && check_reports(suite, uses, error) &&
                    check_saved_weights(suite, uses, error);
    free(uses);
    return ok;
}
