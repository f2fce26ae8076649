// The monotonic clock, which all processes of a run share.
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline double clock_ms_since(int64_t start_ns) {
    return (double)(clock_now_ns() - start_ns) * 1e-6;
}

// What it takes to read the clock once, which is also what two readings add to the time between.
double clock_cost_ms(void);
