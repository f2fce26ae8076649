// Judges one run of consecutive outputs after another, on one thread, and keeps their tally. On the
// fast path most runs are accepted by a shortcut, and some of those are judged in full as well.
#pragma once

#include "check/precedents.h"
#include "check/quick_accept.h"

struct run_judge {
    const struct reference *reference;
    enum dtype dtype; // of the outputs
    bool is_fast;
    struct tally_rule rule;
    struct quick_rule quick_rule;
    const struct tensor *source; // set if run_judge_by_source may be called
    struct precedent *precedents;
    int64_t accepted; // the runs that a shortcut has accepted
    int misses;       // the runs since a prediction last matched

    struct tally tally;
    bool is_contradicted; // the full code has disagreed with a shortcut or a fast path
};

// `zero` is the output's zero point.
struct run_judge run_judge_start(const struct reference *reference, enum dtype dtype, double zero,
                                 enum reference_path path);

// `outputs` points to the first output of the run, and `values` and `errors` are the core's. False
// if an output is wrong; `wrong` then says for each whether it is.
bool run_judge_by_core(struct run_judge *judge, int64_t start, int64_t count, const double *values,
                       const double *errors, const void *outputs, uint8_t *wrong);

// The same where the core only reads a tensor, so that its results may not be needed.
bool run_judge_by_source(struct run_judge *judge, int64_t start, int64_t count, const void *outputs,
                         uint8_t *wrong);

void run_judge_free(struct run_judge *judge);
