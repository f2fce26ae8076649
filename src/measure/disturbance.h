// Finds out how long other work kept this process's threads from their cores.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Zero-initialise it, and release it with disturbance_close.
struct disturbance {
    struct watched_thread {
        int descriptor; // of its scheduler statistics
        double ran_ms, waited_ms;
        int64_t slices; // how often it was given a core
    } * threads;
    int thread_count;
    int cores; // that the process may use
    int64_t opened_ns, looked_ns;
    double cpu_ms;    // that the process had used at the last look
    double stolen_ms; // the time that a host had stolen from the cores when this was opened
};

// Watches the threads that there are now. DNNPROBE_PROC names a folder to read in place of /proc.
void disturbance_open(struct disturbance *disturbance);
void disturbance_close(struct disturbance *disturbance);

// Whether enough time has passed since the last look for another to be cheap and exact.
bool disturbance_is_due(const struct disturbance *disturbance);

// Whether the threads had their cores for nearly all of the time since the last look.
bool disturbance_was_quiet(struct disturbance *disturbance);

// Whether contention_probe would leave the kernel alone: every thread is OpenMP's, and has a core.
// False under DNNPROBE_PROC, which stands for all that is known of the machine's load.
bool disturbance_may_probe(const struct disturbance *disturbance);

// Whether a hypervisor has taken much of the cores' time since the watch was opened.
bool disturbance_was_stolen(const struct disturbance *disturbance);

// Whether the threads had their cores for most of their lives. It judges a call that nobody
// watched.
bool disturbance_has_been_quiet(void);

// The CPU time of all threads that this process has had.
double disturbance_process_cpu_ms(void);
