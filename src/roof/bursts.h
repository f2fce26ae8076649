// Runs probes on several CPUs at once, in many short bursts, and keeps the best rate of each.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct probe;

// Works for some microseconds on one thread's memory, and returns how many operations or bytes
// that was. `cursor` is the thread's own, and probes with the same `cursor_index` share it.
typedef double probe_work(const struct probe *probe, char *memory, size_t *cursor);

struct probe {
    probe_work *work;
    const void *kernel;
    size_t offset, bytes; // the part of a thread's memory that it uses
    int cursor_index;     // below MOST_CURSORS
    double warm_up_ms, burst_ms;
    probe_work *warm_up; // NULL if that is `work`
    unsigned features;   // of the CPU

    double rate;       // of all threads, for each nanosecond
    bool is_disturbed; // they hardly ever ran together, so the rate is the best one's times their
                       // number
};

enum { MOST_CURSORS = 8 };

// Each thread gets `thread_bytes` of memory. False if there is not that much, or no threads.
bool bursts_run(struct probe *probes, int count, const int *cpus, int threads, size_t thread_bytes,
                double budget_ms);
