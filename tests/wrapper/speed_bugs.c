// Kernels that are right, but slow or watched.
#include <fcntl.h>
#include <sched.h>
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

// Slows only the kernel whose weights have DNNPROBE_TEST_WEIGHTS_BYTES, without their padding.
static void slow_down_one(const struct bug *bug, struct call *call) {
    const_dnnl_memory_desc_t weights =
        dnnl_primitive_desc_query_md(call->primitive_desc, dnnl_query_weights_md, 0);
    const char *wanted = getenv("DNNPROBE_TEST_WEIGHTS_BYTES");
    const dnnl_dims_t *dims = NULL;
    dnnl_data_type_t type = dnnl_f32;
    int rank = 0;
    dnnl_memory_desc_query(weights, dnnl_query_ndims_s32, &rank);
    dnnl_memory_desc_query(weights, dnnl_query_dims, (void *)&dims);
    dnnl_memory_desc_query(weights, dnnl_query_data_type, &type);
    int64_t bytes = rank ? (int64_t)dnnl_data_type_size(type) : 0;
    for (int i = 0; i < rank; i++)
        bytes *= (*dims)[i];
    if (wanted && bytes == strtoll(wanted, NULL, 10))
        slow_down(bug, call);
    else
        wrapper_execute_only(call);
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

// Rewrites a file of the folder that stands for /proc, where its readers keep it open.
static void write_statistics(const char *path, const char *before, long figure, const char *after) {
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0 || dprintf(descriptor, "%s%20ld%s\n", before, figure, after) < 0)
        abort();
    close(descriptor);
}

// The call stalls, and the scheduler's statistics say that it waited for a core for ever so long.
static void wait_for_core(const struct bug *bug, struct call *call) {
    static long waited_ns;
    stall(bug, call);
    waited_ns += 1000000000000;
    write_statistics("proc/self/task/1/schedstat", "1 ", waited_ns, " 1");
}

static void wait_in_first_calls(const struct bug *bug, struct call *call) {
    static int calls;
    if (++calls <= 8)
        wait_for_core(bug, call);
    else
        wrapper_execute_only(call);
}

static void wait_in_first_process(const struct bug *bug, struct call *call) {
    if (is_first_process())
        wait_for_core(bug, call);
    else
        wrapper_execute_only(call);
}

static void wait_in_later_processes(const struct bug *bug, struct call *call) {
    if (is_first_process())
        stall(bug, call);
    else
        wait_for_core(bug, call);
}

static void lose_core_to_hypervisor(const struct bug *bug, struct call *call) {
    static long ticks;
    char line[64];
    stall(bug, call);
    ticks += 100000000;
    snprintf(line, sizeof line, "cpu  0\ncpu%d 0 0 0 0 0 0 0 ", sched_getcpu());
    write_statistics("proc/stat", line, ticks, " 0 0");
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
    {"slower-by-5", slow_down, 0, 5},
    {"slower-by-30", slow_down, 0, 30},
    {"one-slower-by-20", slow_down_one, 0, 20},
    {"busy", wait_for_core, 0, 2},
    {"busy-at-first", wait_in_first_calls, 0, 100},
    {"busy-in-first-process", wait_in_first_process, 0, 2},
    {"busy-in-later-processes", wait_in_later_processes, 0, 2},
    {"stolen", lose_core_to_hypervisor, 0, 2},
    {"stall", stall, 0, 20},
    {"crash-in-later-processes", crash_in_later_processes, 0, 1},
    {"stall-optimised", stall_optimised, 0, 60},
    {"stall-reference", stall_reference, 0, 60},
    {"stall-reference-for-long", stall_reference, 0, 60000},
    {"log-calls", log_call, 0, 2},
    {"stall-in-first-process", stall_in_first_process, 0, 1000},
    {NULL},
};
