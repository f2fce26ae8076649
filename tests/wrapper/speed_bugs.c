// Kernels that are right, but slow.
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "wrapper.h"

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// The variant is a percentage of the call's own time.
static void slow_down(const struct bug *bug, struct call *call) {
    const double start = now_s();
    wrapper_execute_only(call);
    const double end = start + (now_s() - start) * (1 + bug->variant / 100.0);
    while (now_s() < end) {
    }
}

// The variant is in milliseconds.
static void stall(const struct bug *bug, struct call *call) {
    wrapper_execute_only(call);
    usleep((useconds_t)bug->variant * 1000);
}

// As a busy neighbour would: only the process that first makes the file `stalled` is slow.
static void stall_in_first_process(const struct bug *bug, struct call *call) {
    static int descriptor;
    if (!descriptor)
        descriptor = open("stalled", O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (descriptor > 0)
        stall(bug, call);
    else
        wrapper_execute_only(call);
}

const struct bug speed_bugs[] = {
    {"slower-by-15", slow_down, 0, 15},
    {"slower-by-30", slow_down, 0, 30},
    {"stall", stall, 0, 20},
    {"stall-in-first-process", stall_in_first_process, 0, 1000},
    {NULL},
};
