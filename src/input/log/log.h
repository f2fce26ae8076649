// ONEDNN_VERBOSE logs, read as streams: equal calls become one case, and memory grows only with
// the number of cases. A message may have LONGEST_MESSAGE bytes.
#pragma once

#include "base/lookup.h"
#include "log/assumption.h"
#include "log/record.h"

enum {
    MOST_LOGGED_CASES = 100000, // distinct calls; more are an error
    MOST_KEPT_TIMES = 1001,     // of a case; beyond that, its median is that of a random sample
    MOST_LISTED_LINES = 100,    // that are unreadable; the rest are only counted
};

struct logged_case {
    char *line;     // canonical, without settings
    char *obstacle; // why dnnprobe cannot run it, or NULL
    char *primitive, *kernel;
    const char *file;
    int64_t first_line;
    int rank; // its place among the log's cases, from 1
    int64_t calls;
    double total_ms;   // of a graph's partition, without the primitives that it ran
    double median_ms;  // without each file's first call, unless there is no other
    double warm_up_ms; // what those first calls took beyond the median
    unsigned assumed;  // a bit for each enum assumption
    bool is_creation;  // its file has no executions, so calls and times are those of creations
    bool is_reference_kernel;
    bool is_reorder;
    bool recurs;        // a reorder that goes on with the model, and is not part of setting it up
    bool packs_weights; // a reorder whose output the next op took as its weights
};

struct unreadable_line {
    const char *file;
    int64_t line;
    char *reason;
};

struct unreadable_lines {
    int64_t count;
    struct unreadable_line listed[MOST_LISTED_LINES];
};

// Zero-initialise it, and release it with log_free.
struct log {
    struct logged_case **cases; // they keep their addresses
    int count;
    int settled;   // how many of them log_settle has put in order
    int64_t calls; // of those
    double total_ms;
    char **files;
    int file_count;
    struct log_header header; // the first that names a version
    struct unreadable_lines unreadable;
    struct tally *tally; // of the files since the last log_settle
};

// Adds a file's calls, or its creations if it has no call. `name` is for messages. Fails if the
// stream cannot be read, has no call that can be read, or has too many distinct ones.
bool log_read(struct log *log, FILE *stream, const char *name, struct error *error);

// Completes the cases of the files read since it was last called, and puts the one with most time
// first among them. The calls of those files are counted together.
void log_settle(struct log *log);

// The calls of the cases that rest on an assumption.
int64_t log_count_assumed(const struct log *log, enum assumption assumption);

void log_free(struct log *log);
