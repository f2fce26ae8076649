// The search for failures. Each step draws one case, runs it, and learns from the kernel that it
// reached. What is drawn depends on the seed and on the library's choice of kernels, but neither on
// time nor on whether earlier cases failed, so a run can be repeated.
#pragma once

#include "fuzz/corpus.h"
#include "fuzz/coverage.h"
#include "fuzz/environments.h"
#include "fuzz/findings.h"
#include "fuzz/targets.h"
#include "run/jobs.h"

// Set the first group and zero the rest. Release it with fuzz_free.
struct fuzz {
    const struct fuzz_request *request;
    void (*announce)(const char *line); // optional: told of each case before it runs
    int job_count;                      // 0 to choose

    struct supervisor supervisor;
    struct jobs jobs;
    struct device_info devices[MOST_FUZZED_LIBRARIES];
    struct environments environments;
    struct corpus *corpora; // one for each op of the request
    struct targets targets; // none unless a plug-in is fuzzed
    struct coverage coverage;
    struct findings findings;

    int64_t drawn, cases;            // the second are those that have run
    int64_t by_status[STATUS_COUNT]; // in the last library
    int64_t redrawn; // problems without a kernel or with a slow one, which are no cases
    int64_t unexplained_refusals; // among the cases, and among the problems that were redrawn
    int64_t shrink_runs, shrink_effort;
};

// Loads the libraries. False if one is not usable.
bool fuzz_start(struct fuzz *fuzz, struct error *error);

// Draws and runs the next case, and shrinks it if it fails. With jobs the case may still be running
// afterwards. Both return false if the run cannot go on.
bool fuzz_step(struct fuzz *fuzz, struct error *error);

// Waits for the oldest case that was drawn but has not run, and shrinks it if it fails.
bool fuzz_finish_case(struct fuzz *fuzz, struct error *error);

int fuzz_count_kernels(const struct fuzz *fuzz);

void fuzz_free(struct fuzz *fuzz);
