// A transcript in the supervisor: its calls, cut down to those that the case's kernel depends on.
// recorder.h has the format.
#pragma once

#include "backend/onednn/export/calls.h"
#include "base/text.h"

struct handle {
    enum parameter_kind kind; // KIND_MD for the result of a query
    const char *tensor;       // that it describes, or NULL
    bool has_runtime_dims;
    bool is_needed;
    char variable[64]; // set if it is needed
};

struct recorded_call {
    int subject; // the handle that it makes or changes
    bool is_query;
    const char *code;
};

struct recorded_logical {
    int64_t id;
    const char *code;
};

struct recorded_argument {
    int place;
    const char *id;
    int descriptor, outer, packed; // handles, or 0
};

// Strings point into the text that was read. Release it with transcript_free.
struct transcript {
    struct handle *handles; // by number; the first is not used
    struct recorded_call *calls;
    struct recorded_logical *logicals;
    struct recorded_argument *arguments;
    int handle_count, call_count, logical_count, argument_count;
    int goal; // the primitive descriptor or the graph, or else the handle at which the case stopped
    int hint;
    int unread_id; // see struct adapter
    bool is_ready, has_workspace;
};

// False if the text has no call, or is cut short. With a `prefix` for its variables, it keeps only
// the calls that describe the arguments, and has no goal.
bool transcript_read(char *text, const char *prefix, struct transcript *transcript);

// Adds recorded code with variables in place of the handles' numbers.
void transcript_add_code(struct text *text, const struct transcript *transcript, const char *code);

void transcript_free(struct transcript *transcript);
