// Reports: each format is told of a run's start, of each case as it ends, and of the run's end.
#pragma once

#include <stdio.h>

#include "backend/backend.h"
#include "input/suite.h"
#include "run/result.h"

struct run_start {
    const struct suite *suite;
    const struct device_info *device; // of the first case that needs one; NULL if none does
};

struct record {
    int index;
    const struct problem *problem;
    const char *id;
    const char *line;
    const struct result *result;
    const struct device_info *device; // NULL if the case needed none
};

struct totals {
    int cases; // that have ended
    int by_status[STATUS_COUNT];
    int failures;
    bool is_partial; // the run stopped early
    double elapsed_ms;
};

struct report_format {
    enum option_id option; // that names its file; OPTION_NONE for standard output
    // Returns the state that the others get, and that `end` releases.
    void *(*begin)(FILE *stream, const struct run_start *start);
    void (*add)(void *state, const struct record *record);
    void (*end)(void *state, const struct totals *totals);
};

// For standard output.
extern const struct report_format report_lines; // as benchdnn prints them
extern const struct report_format report_table;

// The formats that go to files.
int report_file_format_count(void);
const struct report_format *report_file_format(int index);
