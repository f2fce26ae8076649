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

// A value of the case at `index`, by a path such as "check.diagnosis". The test fails if the key is
// missing or has another type.
const char *tool_text(const struct tool_run *run, int index, const char *path);
double tool_number(const struct tool_run *run, int index, const char *path);

// Whether the case at `index` has this key.
bool tool_has(const struct tool_run *run, int index, const char *path);

// The name in "check.diagnosis", or "none" for a checked case that has no diagnosis.
const char *tool_diagnosis(const struct tool_run *run, int index);

int tool_case_count(const struct tool_run *run);

// Fails the test, and shows the case at `index`.
void tool_fail_case(const struct tool_run *run, int index, const char *complaint);

// The run must have a case, and every case this status.
void assert_all_end_as(const struct tool_run *run, const char *status);

// The run must have a case, and every failure the name of a known bug. Returns how many passed.
int assert_nothing_unexplained(const struct tool_run *run);

// Skips the test unless the machine has this; tool.c lists the names.
void tool_require(const char *need);

// Skips the test, and says what it needs. CI names the needs that its machine may lack.
void tool_skip(const char *need);

void tool_write_file(const char *path, const void *bytes, size_t size);
void tool_write_text(const char *path, const char *text);

// Writes the cases of the first `count` seeds to the batch file "random". `op` may be NULL.
void tool_write_random_cases(const char *op, int count);
