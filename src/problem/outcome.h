// How a case ended, and why.
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum status {
    STATUS_LISTED,
    STATUS_INITIALIZED,
    STATUS_EXECUTED,
    STATUS_PASSED,
    STATUS_MISTRUSTED,
    STATUS_SKIPPED,
    STATUS_UNIMPLEMENTED,
    STATUS_INVALID_ARGUMENTS,
    STATUS_FAILED,
    STATUS_CRASHED,
    STATUS_TIMEOUT,
    STATUS_COUNT
};

// Why a case was skipped. Each kind is someone's limit.
enum skip {
    SKIP_NONE,
    SKIP_LIBRARY_LIMIT, // the library's
    SKIP_INVALID,       // the library's
    SKIP_DATA_TYPE,     // the machine's
    SKIP_MEMORY,        // the machine's
    SKIP_FILTER,        // a filter's
    SKIP_START,         // a filter's
    SKIP_OWN_LIMIT,     // dnnprobe's
    SKIP_PLUGIN_LIMIT,  // a plug-in's
};

struct outcome {
    enum status status;
    enum skip skip;
    char reason[400];
};

const char *outcome_status_name(enum status status);
bool outcome_is_failure(enum status status);

// Whether the library has declined a case, and no rule says why.
static inline bool outcome_is_refusal(enum status status) {
    return status == STATUS_UNIMPLEMENTED || status == STATUS_INVALID_ARGUMENTS;
}

// Reads a status's name, in any case.
bool outcome_parse_status(const char *text, enum status *status, struct error *error);

// "library", "machine", "filter", "dnnprobe" or "plug-in".
const char *outcome_skip_owner(enum skip skip);

// benchdnn's phrase for the same kind of skip.
const char *outcome_skip_phrase(enum skip skip);

// Both are false, so that a step of a case can end with `return outcome_skip(...)`. The reason
// for a skip starts with whose limit it is.
bool outcome_end(struct outcome *outcome, enum status status, const char *format, ...)
    PRINTF_LIKE(3);
bool outcome_skip(struct outcome *outcome, enum skip skip, const char *format, ...) PRINTF_LIKE(3);
