// Checks several cases, and times them in turns, so that whatever the machine does meets them all.
#pragma once

#include "measure/pairs.h"
#include "run/supervisor.h"

// Set the first group and zero the rest.
struct variant {
    struct problem problem;
    int base;          // the earlier variant that it is compared with
    bool keeps_base;   // `base` stays its base even if that could not be timed
    bool is_scalar;    // it stands for our scalar reference
    double patience_s; // if set, a longer call ends it as `is_cut`, and not as a time-out
    bool is_done;      // it keeps the result and the first turn of an earlier paired timing

    struct result result;
    struct device_info device;
    bool is_cut;                  // a call outlasted `patience_s`, so its one time is a lower bound
    struct comparison comparison; // with its base
    double turns_ms[MOST_ROUNDS];
    double clean_turns_ms[MOST_ROUNDS]; // without those that other work disturbed
};

// Cases that are not timed simply run on `supervisor`. False if a library became unusable or the
// run was interrupted.
bool paired_timing_run(struct variant *variants, int count, struct supervisor *supervisor,
                       struct error *error);
