// The logged times of one case, in bounded memory.
#pragma once

#include "input/log/log.h"
#include "input/log/steps.h"

// Beyond that many, a case's median is that of a random sample.
enum { MOST_KEPT_TIMES = 1001 };

// Zero-initialise it, and free `kept`.
struct times {
    int64_t calls, untimed_calls;
    double total_ms;
    int64_t last_process;
    int64_t first_calls; // one for each process
    double first_ms;     // of those together
    float *kept;         // of the others
};

// Counts a call of the process with this number, from 1. `own_ms` is its part of the total.
void times_add(struct times *times, const struct step *call, double own_ms, int64_t process);

// Sets the case's calls and times.
void times_settle(const struct times *times, struct logged_case *logged);
