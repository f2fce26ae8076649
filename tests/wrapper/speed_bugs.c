// Kernels that are right, but slow or watched.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

// Whether this is the process that made the file `stalled`.
static bool is_first_process(void) {
    static int descriptor;
    if (!descriptor)
        descriptor = open("stalled", O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    return descriptor > 0;
}

// As a busy neighbour would.
static void stall_in_first_process(const struct bug *bug, struct call *call) {
    if (is_first_process())
        stall(bug, call);
    else
        wrapper_execute_only(call);
}

static void crash_in_later_processes(const struct bug *bug, struct call *call) {
    if (!is_first_process())
        abort();
    stall(bug, call);
}

static bool runs_on_reference(const struct call *call) {
    const char *name = "";
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_impl_info_str, 0, &name);
    return strstr(name, "ref");
}

static void stall_optimised(const struct bug *bug, struct call *call) {
    if (runs_on_reference(call))
        wrapper_execute_only(call);
    else
        stall(bug, call);
}

static void stall_reference(const struct bug *bug, struct call *call) {
    if (runs_on_reference(call))
        stall(bug, call);
    else
        wrapper_execute_only(call);
}

// Appends a line to the file `calls`: this process, a digest of its weights, and the state of the
// process whose line came before.
static void log_call(const struct bug *bug, struct call *call) {
    long previous = 0;
    char text[256] = "";
    char state = '-';
    FILE *stream = fopen("calls", "a+e");
    while (stream && fgets(text, sizeof text, stream))
        previous = strtol(text, NULL, 10);
    snprintf(text, sizeof text, "/proc/%ld/stat", previous);
    FILE *status = previous != getpid() ? fopen(text, "re") : NULL;
    if (status && fgets(text, sizeof text, status))
        state = strrchr(text, ')')[2];
    if (status)
        fclose(status);
    const struct values weights = wrapper_read(call, wrapper_memory(call, DNNL_ARG_WEIGHTS));
    double digest = 0;
    for (int64_t i = 0; i < weights.count; i++)
        digest += (double)weights.at[i] * (double)(i + 1);
    free(weights.at);
    if (stream) {
        fprintf(stream, "%ld %.17g %c\n", (long)getpid(), digest, state);
        fclose(stream);
    }
    stall(bug, call);
}

const struct bug speed_bugs[] = {
    {"slower-by-15", slow_down, 0, 15},
    {"slower-by-30", slow_down, 0, 30},
    {"stall", stall, 0, 20},
    {"crash-in-later-processes", crash_in_later_processes, 0, 1},
    {"stall-optimised", stall_optimised, 0, 60},
    {"stall-reference", stall_reference, 0, 60},
    {"stall-reference-for-long", stall_reference, 0, 60000},
    {"log-calls", log_call, 0, 2},
    {"stall-in-first-process", stall_in_first_process, 0, 1000},
    {NULL},
};
