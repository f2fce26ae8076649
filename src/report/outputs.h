// All the reports of one run: standard output, and the files that the input names.
#pragma once

#include "base/file.h"
#include "report/report.h"

enum { MAX_REPORTS = 8 };

// Zero-initialise it.
struct outputs {
    int count;
    struct output {
        const struct report_format *format;
        struct output_file file; // unused for standard output
        void *state;
    } at[MAX_REPORTS];
    struct totals totals;
    int64_t start_ns;
    struct json_t *ids; // how often each id has occurred; NULL if no report needs ids
};

// Opens the files, so that a path that cannot be written is found before the run. After a
// failure there is nothing to release.
bool outputs_open(struct outputs *outputs, const struct report_format *console,
                  const struct suite *suite, struct error *error);

// Gives up between outputs_open and outputs_begin. Older files stay as they were.
void outputs_abandon(struct outputs *outputs);

void outputs_begin(struct outputs *outputs, const struct run_start *start);

// Fills in the record's index and id.
void outputs_add(struct outputs *outputs, struct record record);

// Ends every report, and puts the files in place.
bool outputs_end(struct outputs *outputs, bool is_partial, struct error *error);
