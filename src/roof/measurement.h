// What the kernels reach on this machine with some threads. It serves every instruction set.
#pragma once

#include "roof/kernels.h"
#include "roof/topology.h"

struct measurement {
    int threads;
    bool is_disturbed;
    double gflops[MOST_MATH_KERNELS]; // for each of kernels_math; 0 if the CPU lacks it
    int level_count;
    struct level levels[MOST_LEVELS];
};

// Takes about `budget_ms`, at least one round of all kernels, and longer on a busy machine. False
// if it lacks the memory or the threads.
bool measurement_take(const struct topology *topology, double budget_ms,
                      struct measurement *measurement);

// Keeps the higher of each figure, unless the earlier ones are estimates and the others are not.
void measurement_merge(struct measurement *measurement, const struct measurement *other);

// The peaks on a CPU with these features, within an instruction set of oneDNN's, or "" for any.
void measurement_get_peaks(const struct measurement *measurement, unsigned features,
                           const char *isa, struct peaks *peaks);
