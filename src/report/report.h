// Reports. The console follows a run as it goes; a file is written from its finished results.
#pragma once

#include "results/document.h"

struct run_start {
    const struct suite *suite;
    const struct device_info *device; // of the first case that needs one; NULL if none does
};

struct run_end {
    struct case_counts counts;
    double elapsed_ms;
    struct document *document; // NULL if nothing needed one
};

struct console_format {
    bool needs_document;
    // Returns the state that the others get, and that `end` releases.
    void *(*begin)(FILE *stream, const struct run_start *start);
    void (*add)(void *state, const struct record *record);
    void (*end)(void *state, const struct run_end *end);
    // Optional: told of a case that --resume has kept, which `add` does not get.
    void (*add_resumed)(void *state, int index, const json_t *entry);
    // Optional: takes the place of `add` for a case that is only listed, where no entry is needed.
    void (*add_listed)(void *state, int index, const char *line);
};

extern const struct console_format console_lines; // as benchdnn prints them
extern const struct console_format console_table;
extern const struct console_format console_side_by_side;
extern const struct console_format console_explained;
extern const struct console_format console_replayed;

struct file_format {
    enum option_id option; // that names its file
    void (*write)(FILE *stream, struct document *document);
};

bool report_wants_files(const struct suite *suite);

// Finds a path that cannot be written, without touching any. If a report is for standard output,
// whatever is printed after this goes to standard error.
bool report_check_files(const struct suite *suite, struct error *error);

// Writes each file whole or not at all. One that fails does not stop the others. A JSON
// report that lacks no finished case takes the place of its journal.
bool report_write_files(const struct suite *suite, struct document *document, struct error *error);
