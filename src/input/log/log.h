// ONEDNN_VERBOSE logs, read as streams: equal calls become one case, and memory grows only with
// the number of cases. A message may have LONGEST_MESSAGE bytes.
#pragma once

#include "base/lookup.h"
#include "input/log/remarks.h"
#include "input/log/span.h"
#include "log/assumption.h"

enum {
    MOST_LOGGED_CASES = 100000, // distinct calls; more are an error
    MOST_LISTED_LINES = 100,    // that are unreadable; the rest are only counted
};

// How far a call got in the log.
enum logged_stage { CALL_DECLINED, CALL_CREATED, CALL_EXECUTED };

// Whether a reorder goes on with the model, or is part of setting it up.
enum recurrence { DONE_ONCE, MAY_RECUR, RECURS };

struct logged_case {
    char *line;     // canonical, without settings
    char *obstacle; // why dnnprobe cannot run it, or NULL
    char *primitive;
    char *kernel; // empty if the log shows none that took the call
    const char *file;
    int64_t first_line;
    int rank; // its place among the log's cases, from 1
    enum logged_stage stage;
    int64_t calls; // 0 for one that never ran
    int64_t untimed_calls;
    double total_ms;   // of a graph's partition, without the primitives that it ran
    double median_ms;  // without each process's first call, unless there is no other
    double warm_up_ms; // what those first calls took beyond the median
    unsigned assumed;  // a bit for each enum assumption
    bool is_creation;  // the log has no executions, so calls and times are those of creations
    bool ends_log;     // its process created or declined it, and then finished neither it nor an op
    bool is_reference_kernel;
    bool is_reorder;
    enum recurrence recurrence;
    bool packs_weights;    // a reorder whose output the next op took as its weights
    double weight_bytes;   // that a call on a CPU reads, unless a reorder has just written them
    bool has_cold_weights; // a pass reads more weights than this machine's cache holds
    struct remarks declines;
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

// What the calls say of the model as a whole.
struct logged_model {
    bool trains;
    bool has_ops;      // anything but reorders
    bool has_products; // matmuls or inner products
    bool is_on_gpu;
    double cache_bytes; // of this machine; 0 if that is unknown
    // Of the weights that one pass reads: if equal calls have their own, and if they share them.
    double pass_bytes, shared_bytes;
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
    bool has_other_headers;   // with another version, instruction set or number of threads
    struct logged_model model;
    struct log_span span;
    struct remarks remarks; // that name no call
    struct unreadable_lines unreadable;
    struct tally *tally; // of the files since the last log_settle
};

// Adds a file's calls: those that ran, were created or were declined. `name` is for messages. Fails
// if the stream cannot be read, has neither a call nor a refusal, or has too many distinct calls.
bool log_read(struct log *log, FILE *stream, const char *name, struct error *error);

// Completes the cases of the files read since it was last called, and puts the one with most time
// first among them. The calls of those files are counted together.
void log_settle(struct log *log);

// The calls of the cases that rest on an assumption. One that never ran counts once.
int64_t log_count_assumed(const struct log *log, enum assumption assumption);

void log_free(struct log *log);
