// Measures again the cases that look slower than their baseline, before they may fail a run.
#pragma once

#include "results/document.h"
#include "run/supervisor.h"

struct remeasurement {
    struct supervisor *supervisor;
    const struct suite *suite;
    struct document *document; // with one entry for each case of the suite
    const int *suspects;       // their indices
    int count;
    // Optional: told of each measurement before it starts.
    void (*announce)(int done, const char *line);
};

// Settles every suspect. False if the library became unusable or the run was interrupted; then none
// is called slower.
bool remeasure_suspects(const struct remeasurement *job, struct error *error);

// Times a case without checking it. The result has no samples if that failed. False as for
// supervisor_run.
bool remeasure_case(struct supervisor *supervisor, const struct problem *problem,
                    struct result *result, struct error *error);
