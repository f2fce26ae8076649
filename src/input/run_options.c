#include "input/run_options.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/number.h"
#include "input/rivals.h"
#include "input/selection.h"

static bool check(enum option_id id, const char *value, struct error *error) {
    if (!*value)
        return !option_names_file(id) || FAIL(error, "the file name is missing");
    switch (id) {
    case OPTION_LABELS: return selection_check_labels(value, error);
    case OPTION_BY: return rivals_parse_by(value, (bool[OPTION_COUNT]){0}, error);
    case OPTION_SHARD: return selection_parse_shard(value, &(struct shard){0}, error);
    case OPTION_FAIL_ON: return annotation_parse_fail_on(value, &(unsigned){0}, error);
    case OPTION_THRESHOLD: return annotation_parse_threshold(value, &(double){0}, error);
    default:
        return option_get(id)->most == 0 ||
               number_parse_integer(value, 0, (int64_t)option_get(id)->most, &(int64_t){0}, error);
    }
}

bool run_options_set(struct suite *suite, enum option_id id, const char *value,
                     const char *case_file, struct error *error) {
    if (!check(id, value, error))
        return false;
    if (case_file && suite->given[id])
        return true;
    if (case_file && suite->values[id] && strcmp(suite->values[id], value) != 0)
        return FAIL(error, "a run has only one, and it is already '%.200s'", suite->values[id]);
    struct text all = {0};
    const char *earlier = case_file ? NULL : suite->values[id];
    if (earlier && *value && strstr(option_get(id)->value_name, ",..."))
        text_printf(&all, "%s,", earlier);
    else if (earlier && option_names_file(id) && strcmp(earlier, value) != 0)
        suite_warn(suite, "--%s is given again, so %s is not used", option_get(id)->name, earlier);
    text_add(&all, value);
    free(suite->values[id]);
    suite->values[id] = all.length ? memory_copy_string(all.data) : NULL;
    text_free(&all);
    return true;
}

static bool is_written(const struct suite *suite, enum option_id id) {
    struct stat status;
    return option_get(id)->scope == SCOPE_REPORT && option_names_file(id) && suite->values[id] &&
           (stat(suite->values[id], &status) != 0 || S_ISREG(status.st_mode));
}

// A file of weights belongs to one case, and is nothing else.
static bool check_saved_weights(const struct suite *suite, struct lookup *saved,
                                struct error *error) {
    struct problem *problem = memory_new(1, sizeof *problem);
    const char *path = problem->settings.save_packed;
    bool ok = true;
    for (int i = 0; ok && i < suite->count; i++) {
        if (!strstr(suite->cases[i].line, "--save-packed="))
            continue;
        suite_get(suite, i, problem);
        const struct file_identity identity = file_identify(path);
        if (*path && (*lookup_at(saved, identity.text))++)
            ok = FAIL(error,
                      "--save-packed=%s holds the weights of one case, but several would write it",
                      path);
        else if (*path && lookup_get(&suite->inputs, identity.text))
            ok = FAIL(error, "--save-packed=%s would overwrite an input", path);
        else if (*path && (problem->settings.mode == MODE_INITIALIZE ||
                           problem->settings.mode == MODE_BITWISE))
            ok = FAIL(error, "--save-packed needs a mode that runs the case once, such as C");
    }
    free(problem);
    return ok;
}

static bool check_reports(const struct suite *suite, const struct lookup *saved,
                          struct error *error) {
    for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT; id++) {
        if (!is_written(suite, id))
            continue;
        const char *name = option_get(id)->name;
        const struct file_identity identity = file_identify(suite->values[id]);
        if (lookup_get(&suite->inputs, identity.text))
            return FAIL(error, "--%s=%s would overwrite an input", name, suite->values[id]);
        if (lookup_get(saved, identity.text))
            return FAIL(error, "--save-packed and --%s name the same file, %s", name,
                        suite->values[id]);
        for (enum option_id other = OPTION_FIRST; other < id; other++) {
            const bool counts =
                other == OPTION_BASELINE ? suite->values[other] != NULL : is_written(suite, other);
            if (counts && strcmp(identity.text, file_identify(suite->values[other]).text) == 0)
                return FAIL(error, "--%s and --%s name the same file, %s", option_get(other)->name,
                            name, suite->values[id]);
        }
    }
    return true;
}

bool run_options_check_files(const struct suite *suite, struct error *error) {
    struct lookup saved = {0};
    const bool ok =
        check_saved_weights(suite, &saved, error) && check_reports(suite, &saved, error);
    lookup_free(&saved);
    return ok;
}

static const char *value_for(const struct suite *suite, enum option_id id, const char *own) {
    return own && !suite->given[id] ? own
           : suite->values[id]      ? suite->values[id]
                                    : option_get(id)->default_text;
}

unsigned run_options_fail_on(const struct suite *suite, const struct annotation *annotation) {
    unsigned bits = 0;
    struct error ignored;
    annotation_parse_fail_on(
        value_for(suite, OPTION_FAIL_ON, annotation ? annotation->fail_on : NULL), &bits, &ignored);
    return bits;
}

double run_options_threshold(const struct suite *suite, const struct annotation *annotation) {
    double share = 0;
    struct error ignored;
    annotation_parse_threshold(
        value_for(suite, OPTION_THRESHOLD, annotation ? annotation->threshold : NULL), &share,
        &ignored);
    return share;
}
