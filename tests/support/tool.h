// Runs the built dnnprobe as a user would, in a scratch folder.
#pragma once

#include <jansson.h>

#include "base/text.h"

struct tool_run {
    int code;           // as a shell reports it
    const char *output; // standard output and standard error together
    json_t *json;       // what the run wrote to result.json, or NULL
};

// A group's set-up and tear-down: they enter a new scratch folder, and remove it.
int tool_enter_scratch(void **state);
int tool_leave_scratch(void **state);

// Runs a shell command, in which $DNNPROBE is the tool and $WRAPPER is the library with planted
// bugs. The result is good until the next call.
const struct tool_run *tool_shell(const char *format, ...) PRINTF_LIKE(1);

// Runs the tool with these arguments and --json=result.json, through the wrapper if `bug` is set.
const struct tool_run *tool_run(const char *bug, const char *format, ...) PRINTF_LIKE(2);

// A value of the case at `index`, by a path such as "check.diagnosis". Text that is not there is
// empty, and a number that is not there is -1.
const char *tool_text(const struct tool_run *run, int index, const char *path);
double tool_number(const struct tool_run *run, int index, const char *path);
int tool_case_count(const struct tool_run *run);

// Skips the test unless the shell command succeeds. It is for programs that only tests use.
void tool_require(const char *command);

void tool_write_file(const char *path, const void *bytes, size_t size);
void tool_write_text(const char *path, const char *text);

// Writes the cases of the first `count` seeds to the batch file "random". `op` may be NULL.
void tool_write_random_cases(const char *op, int count);
