#include "problem/outcome.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/names.h"
#include "base/text.h"

static const char *const status_names[STATUS_COUNT] = {
    "LISTED",        "INITIALIZED",       "EXECUTED", "PASSED",  "MISTRUSTED", "SKIPPED",
    "UNIMPLEMENTED", "INVALID_ARGUMENTS", "FAILED",   "CRASHED", "TIMEOUT",
};

static const struct {
    const char *owner;
    const char *phrase;
} skips[] = {
    [SKIP_NONE] = {"", ""},
    [SKIP_LIBRARY_LIMIT] = {"library", "Case not supported"},
    [SKIP_INVALID] = {"library", "Invalid case"},
    [SKIP_DATA_TYPE] = {"machine", "Data type not supported"},
    [SKIP_MEMORY] = {"machine", "Not enough RAM"},
    [SKIP_FILTER] = {"filter", "Skip-impl option hit"},
    [SKIP_START] = {"filter", "Skip-start option hit"},
    [SKIP_OWN_LIMIT] = {"dnnprobe", "Case not supported"},
    [SKIP_PLUGIN_LIMIT] = {"plug-in", "Case not supported"},
};

const char *outcome_status_name(enum status status) {
    return status_names[status];
}

bool outcome_parse_status(const char *text, enum status *status, struct error *error) {
    int index = 0;
    const bool known = names_parse(NAMES(status_names), "status", text, &index, error);
    *status = (enum status)index;
    return known;
}

bool outcome_is_failure(enum status status) {
    return status >= STATUS_UNIMPLEMENTED;
}

const char *outcome_skip_owner(enum skip skip) {
    return skips[skip].owner;
}

const char *outcome_skip_phrase(enum skip skip) {
    return skips[skip].phrase;
}

bool outcome_end(struct outcome *outcome, enum status status, const char *format, ...) {
    *outcome = (struct outcome){.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome->reason, sizeof outcome->reason, format, arguments);
    va_end(arguments);
    return false;
}

bool outcome_skip(struct outcome *outcome, enum skip skip, const char *format, ...) {
    *outcome = (struct outcome){.status = STATUS_SKIPPED, .skip = skip};
    text_format(outcome->reason, sizeof outcome->reason, "%s's limit: ", skips[skip].owner);
    const size_t used = strlen(outcome->reason);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome->reason + used, sizeof outcome->reason - used, format, arguments);
    va_end(arguments);
    return false;
}
