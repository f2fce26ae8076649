// Times something until its median, and if wanted its least time, is known.
#pragma once

#include <stdbool.h>

#include "measure/contention.h"
#include "measure/statistics.h"

struct sampler {
    // Makes `calls` calls, and says how long they took together. False stops the measurement.
    bool (*run)(void *context, int64_t calls, double *elapsed_ms);
    void *context;
    double budget_ms;   // for all calls, warm-up included
    int64_t fixed_runs; // if set, exactly this many single calls are timed, after one to warm up
    bool is_warm;       // no warm-up is needed, and calls are long enough to be timed one by one
    double shortest_ms; // of a sample, which has as many calls as that takes
    double patience_ms; // if set, a limit on all that `run` does, timed or not
    bool seeks_least;   // goes on until the least time is known too
    bool is_watched;    // samples during which other work took the cores are left out
    struct contention *contention; // if set, it is probed between watched samples
};

// False if `run` failed.
bool sampler_measure(const struct sampler *sampler, struct timing *timing);
