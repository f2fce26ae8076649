// Makes a failing case as small as it will go while it fails in the same way.
#pragma once

#include "run/supervisor.h"

struct shrinking {
    struct supervisor *supervisor;
    struct problem problem; // the smallest failing case so far
    struct result result;   // its result
    int attempts;
    // What the attempts took, in units of a small case that passes. It does not depend on timing.
    int64_t effort;

    // All that follows is optional.

    // Told of each candidate before it runs.
    void (*announce)(int attempt, const char *line);
    int64_t most_effort;
    const bool *fixed_options; // by family: those that must stay as they are
    bool keeps_sizes;
    bool mixes_crashes;      // a crash and a wrong result count as one, as a misread gives either
    bool varies_environment; // it also tries one thread, and no limit on the instruction set
    // A further condition for a candidate that fails in the same way.
    bool (*accepts)(void *context, const struct problem *candidate);
    void *context;
};

// The effort of a run that ends with this status.
int shrink_effort_of(enum status status);

// Starts from the problem and its failed result. False if the library became unusable or the
// run was interrupted; the smallest case so far is still there.
bool shrink_case(struct shrinking *shrinking, struct error *error);
