// Makes a failing case as small as it will go while it fails in the same way.
#pragma once

#include "run/supervisor.h"

struct shrinking {
    struct supervisor *supervisor;
    struct problem problem; // the smallest failing case so far
    struct result result;   // its result
    int attempts;
    // Optional: told of each candidate before it runs.
    void (*announce)(int attempt, const char *line);
};

// Starts from the problem and its failed result. False if the library became unusable or the
// run was interrupted; the smallest case so far is still there.
bool shrink_case(struct shrinking *shrinking, struct error *error);
