// What a program has to do, and to watch for, so that it ends as dnnprobe's check did.
#pragma once

#include "check/conditions.h"
#include "data/datagen.h"
#include "run/result.h"

struct scenario {
    enum pass pass; // whose data it uses
    int round;      // of that pass
    unsigned conditions;
    bool has_history;      // executions on the main pass's data, and on other buffers, come first
    int executions;        // of one primitive on that data, or until one is wrong
    bool only_creates;     // the case's mode asks for no more
    bool may_crash;        // so the work is done in a child process
    unsigned time_limit_s; // 0 for none

    // It checks that:
    bool checks_values;    // the outputs are in their ranges
    bool checks_margins;   // nothing is written around a buffer
    bool checks_input;     // the input that dnnprobe names stays as it is
    bool checks_padding;   // the padding of the output that dnnprobe names is zero
    bool checks_gaps;      // the gaps between its elements stay as they are
    bool checks_repeats;   // each execution gives the same values
    bool repeats_exactly;  // and even the same bits
    bool checks_fp_state;  // the rounding mode and flush-to-zero stay as they are
    bool fences_one;       // nothing is read around the buffer that dnnprobe names
    bool fences_all;       // nor around any other, the library's own included
    char needs_layout[32]; // the library chooses a layout for the tensor of this name
};

struct subject;

struct scenario scenario_choose(const struct subject *subject);
