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
    free(suite->values[id]);
    suite->values[id] = *value ? memory_copy_string(value) : NULL;
    return true;
}

static bool is_written(const struct suite *suite, enum option_id id) {
    struct stat status;
    return option_get(id)->scope == SCOPE_REPORT && option_names_file(id) && suite->values[id] &&
           (stat(suite->values[id], &status) != 0 || S_ISREG(status.st_mode));
}

bool run_options_check_files(const struct suite *suite, struct error *error) {
    for (enum option_id id = OPTION_FIRST; id < OPTION_COUNT; id++) {
        if (!is_written(suite, id))
            continue;
        const char *name = option_get(id)->name;
        const struct file_identity identity = file_identify(suite->values[id]);
        if (lookup_get(&suite->inputs, identity.text))
            return FAIL(error, "--%s=%s would overwrite an input", name, suite->values[id]);
        for (enum option_id other = OPTION_FIRST; other < id; other++) {
            // New results may take the place of their baseline, which is read first.
            const bool counts = other == OPTION_BASELINE ? suite->values[other] && id != OPTION_JSON
                                                         : is_written(suite, other);
            if (counts && strcmp(identity.text, file_identify(suite->values[other]).text) == 0)
                return FAIL(error, "--%s and --%s name the same file, %s", option_get(other)->name,
                            name, suite->values[id]);
        }
    }
    return true;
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
