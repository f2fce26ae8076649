// What a reader of a run wants to know first, in a form that each report lays out in its own way.
#pragma once

#include "results/document.h"

struct run_summary_item {
    char *title;   // the case
    char *remark;  // one line; may be empty
    char *details; // whole lines; empty outside the sections for cases that fail the run
};

struct run_summary_section {
    const char *title;
    int total; // of which only the first are listed
    int count;
    struct run_summary_item *items;
};

enum { RUN_SUMMARY_SECTIONS = 14 };

// Release it with run_summary_free. Its text is the users', so it needs escaping.
struct run_summary {
    const char *verdict;   // such as "passed", "failed" or "nothing ran"
    struct text counts;    // one sentence
    struct text machine;   // one line
    struct words warnings; // among them, that the run is partial
    struct text baseline;  // one sentence, or empty
    // Whole lines, or empty: a comparison's standings, a log's accounts and findings, and totals.
    struct text conclusions;
    int section_count;
    struct run_summary_section sections[RUN_SUMMARY_SECTIONS]; // the gravest first; none is empty
};

// Lists at most `limit` cases in each section.
void run_summary_make(struct run_summary *summary, struct document *document, int limit);
void run_summary_free(struct run_summary *summary);

// The summary's warnings alone.
void run_summary_list_warnings(struct words *warnings, const struct document *document);

// Adds the warning for so many cases with disturbed times.
void run_summary_describe_disturbance(struct text *text, int count);

// The sections and the warnings as plain text for a terminal.
void run_summary_print(struct text *text, const struct run_summary *summary, bool with_details);
