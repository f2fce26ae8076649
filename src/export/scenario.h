// What a program has to do, and to watch for, so that it ends as dnnprobe's check did.
#pragma once

#include "data/datagen.h"
#include "run/result.h"

struct scenario {
    enum pass pass;    // whose data it uses
    bool has_history;  // an execution on the main pass's data comes first
    int executions;    // of one primitive on that data, or until one is wrong
    int creations;     // how often all is done again with a new primitive
    bool only_creates; // the case's mode asks for no more

    // Beside the values, it checks that:
    bool checks_margins;   // nothing is written around a buffer
    bool checks_inputs;    // the input that dnnprobe names stays as it is
    bool checks_padding;   // the padding of the output that dnnprobe names is zero
    bool checks_gaps;      // the gaps between its elements stay as they are
    bool checks_repeats;   // each execution gives the same values
    bool repeats_exactly;  // and even the same bits
    bool expects_crash;    // the library does not end the process
    unsigned time_limit_s; // it ends within this; 0 for no limit
};

// `repeats` is how often the input lists the case.
struct scenario scenario_choose(const struct problem *problem, const struct result *result,
                                int repeats);
