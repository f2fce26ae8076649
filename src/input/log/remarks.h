// The distinct reasons, errors and warnings that oneDNN has logged.
#pragma once

#include "base/lookup.h"
#include "log/record.h"

// Of dispatch lines, and again of all others. The rest are dropped.
enum { MOST_REMARKS = 100 };

struct remark {
    enum remark_kind kind;
    char *subject; // the kernel that declined a call, or else the part of oneDNN that speaks
    char *reason, *source;
    const char *file;
    int64_t line; // of the first
    int64_t count;
    uint64_t digest;
    int64_t position; // how many calls the log had created or run before the last
    bool ends_log;    // its process created and ran nothing after it
};

// Zero-initialise it, and release it with remarks_free.
struct remarks {
    struct remark *at;
    int count;
};

// Counts a refusal or a remark from a line of `file`, which must outlive the list. Returns its
// entry, or NULL if there is no room.
struct remark *remarks_add(struct remarks *remarks, const struct log_record *record,
                           const char *file, int64_t line);

void remarks_free(struct remarks *remarks);

// "dispatch", "check", "error" or "warning".
const char *remarks_kind_name(enum remark_kind kind);
