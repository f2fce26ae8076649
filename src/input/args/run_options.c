#include "input/args/run_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "input/selection.h"
#include "input/variants.h"

static bool check(enum option_id id, const char *value, struct error *error) {
    if (!*value)
        return !option_names_file(id) || FAIL(error, "the file name is missing");
    switch (id) {
    case OPTION_INPUTS: return file_is_folder(value) || FAIL(error, "there is no such folder");
    case OPTION_LABELS: return selection_check_labels(value, error);
    case OPTION_BY: return variants_parse_by(value, (bool[MAX_OPTIONS]){0}, error);
    case OPTION_SHARD: return selection_parse_shard(value, &(struct shard){0}, error);
    case OPTION_FAIL_ON: return annotation_parse_fail_on(value, &(unsigned){0}, error);
    case OPTION_THRESHOLD: return annotation_parse_threshold(value, &(double){0}, error);
    default:
        return option_get(id)->most == 0 ||
               number_parse_integer(value, 0, (int64_t)option_get(id)->most, &(int64_t){0}, error);
    }
}

// Whether the option names the results of an earlier run.
static bool holds_results(enum option_id id) {
    return id == OPTION_BASELINE || id == OPTION_RESUME;
}

bool run_options_set(struct suite *suite, enum option_id id, const char *value,
                     const char *case_file, struct error *error) {
    if (!check(id, value, error))
        return false;
    if (case_file && suite->given[id])
        return true;
    if (case_file && suite->values[id] && strcmp(suite->values[id], value) != 0)
        return FAIL(error, "a run has only one, and it is already '%.200s'", suite->values[id]);
    const char *earlier = case_file ? NULL : suite->values[id];
    if (earlier && holds_results(id) && !file_is_same(earlier, value))
        return FAIL(error, "a run has only one, and it is already '%.200s'", earlier);
    struct text all = {0};
    if (earlier && *value && strstr(option_get(id)->value_name, ",..."))
        text_printf(&all, "%s,", earlier);
    else if (earlier && option_is_report(id) && strcmp(earlier, value) != 0)
        suite_warn(suite, "--%s is given again, so %s is not used", option_get(id)->name, earlier);
    text_add(&all, value);
    free(suite->values[id]);
    suite->values[id] = all.length ? memory_copy_string(all.data) : NULL;
    text_free(&all);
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
