// The latest calls of a log, while a line that follows may yet show them to be the steps of one
// fused attention. A partition's line comes after those of the primitives that it ran.
#pragma once

#include "log/traits.h"

// A kernel that works head by head logs up to ten calls for each.
enum { MOST_STEPS = 1 << 16 };

struct step {
    int place; // of its case among the tally's, from 1
    bool has_time;
    double ms;
};

// Zero-initialise it, and free `at`.
struct steps {
    int count;
    struct step *at;
};

// Whether the call works on the sizes of this attention, in a way that attention does.
bool steps_belongs(const struct call_traits *call, const struct call_traits *attention);
