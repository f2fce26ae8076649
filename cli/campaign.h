// What the commands that run cases have in common: input, libraries, reports and the exit code.
#pragma once

#include "gate/baseline.h"
#include "report/report.h"
#include "results/journal.h"
#include "results/resume.h"
#include "roof/machine_peaks.h"
#include "run/jobs.h"

struct campaign {
    const struct campaign_style *style;
    struct suite suite;
    struct supervisor supervisor;
    struct supervisor cached; // whose workers have a primitive cache, for %-ctime%
    struct jobs jobs;
    struct machine_peaks peaks;
    int next_ahead; // the first case that the jobs have not been offered
    bool shows_progress;
    bool has_lost_output; // a case could not write its file
    bool has_calls;       // some case is weighted, so there are totals
    int plugin_cases, plugin_skips;
    int explained; // how many cases `replay` has looked for a cure for

    void *console; // the state of the style's format
    struct case_counts counts;
    struct document document; // open if a report or the gate needs it
    struct baseline baseline; // loaded if one is named
    int *suspects;            // entries that look slower than the baseline
    int suspect_count;
    struct resume resume;   // loaded if --resume names results
    struct journal journal; // kept if there is a JSON report to resume from
    struct words causes;    // the earlier cases that the current case's failure needs
};

struct campaign_style {
    const char *default_mode;
    const struct console_format *console;
    // Runs the case at `index` and reports it. False if the run cannot go on.
    bool (*run_case)(struct campaign *run, int index, struct error *error);
    bool shows_progress;
    bool runs_once; // it runs and reports each case once, as it stands
    bool compares;  // cases get their variants
    bool replays;   // the reports are about a log
};

// Returns the exit code.
int campaign_run(const struct campaign_style *style, int count, char **arguments);

// Fills the three with a case that has not run, and says whether it is to run.
bool campaign_start_case(struct campaign *run, int index, struct problem *problem,
                         struct result *result, struct record *record);

// Runs a case as it stands, and fills `record` with it. False if the run cannot go on.
bool campaign_run_case(struct campaign *run, int index, struct problem *problem,
                       struct result *result, struct record *record, struct error *error);

// Judges a case, and adds it to all reports. This takes over the record's entry, or makes one.
void campaign_report(struct campaign *run, struct record record);
