// What the commands that run cases have in common: input, libraries, reports and the exit code.
#pragma once

#include "report/outputs.h"
#include "run/supervisor.h"

struct campaign {
    struct suite suite;
    struct supervisor supervisor;
    struct outputs outputs;
    bool shows_progress;
};

struct campaign_style {
    const char *default_mode;
    const struct report_format *console;
    bool shows_progress;
    // Runs one case and reports it. False if the run cannot go on.
    bool (*run_case)(struct campaign *run, int index, struct error *error);
};

// Returns the exit code.
int campaign_run(const struct campaign_style *style, int count, char **arguments);

// Runs a case as it stands, and fills `record` with it. False if the run cannot go on.
bool campaign_run_case(struct campaign *run, int index, struct problem *problem,
                       struct result *result, struct record *record, struct error *error);
