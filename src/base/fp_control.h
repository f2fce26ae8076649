// The floating-point control state of threads: the rounding mode, and flush-to-zero.
#pragma once

#include <stdbool.h>

// All zeros is the state in which a program starts.
struct fp_control {
    bool rounds_upward;
    bool flushes; // subnormal inputs and results count as zero
};

// Sets the state of the calling thread, and of the others in an OpenMP team of this size.
// Returns the state that holds then: Valgrind's processor has no flush-to-zero.
struct fp_control fp_control_set(struct fp_control control, int threads);

// What differs from `control` on one of those threads.
struct fp_change {
    const char *part; // such as "the rounding mode"; NULL if nothing does
    int thread;
};

// Also gives each thread back the state in which a program starts.
struct fp_change fp_control_take_change(struct fp_control control, int threads);
