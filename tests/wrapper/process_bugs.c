// Bugs in the use of memory, and those that take the process with them.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wrapper.h"

// The variant is how many bytes at the end of the buffer keep their old contents.
static void leave_unwritten(const struct bug *bug, struct call *call) {
    size_t size = 0;
    unsigned char old[64];
    unsigned char *end = wrapper_bytes(call, bug->argument, &size) - bug->variant;
    memcpy(old, end + size, (size_t)bug->variant);
    wrapper_execute(call);
    memcpy(end + size, old, (size_t)bug->variant);
}

// The variant is what old dst is multiplied by.
static void add_old_dst(const struct bug *bug, struct call *call) {
    const struct values old = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    wrapper_execute(call);
    const struct values new = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    for (int64_t i = 0; i < new.count; i++)
        new.at[i] += (float)bug->variant *old.at[i];
    wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &new);
    free(old.at);
    free(new.at);
}

// The variant is an offset from the start of the buffer.
static void write_from_start(const struct bug *bug, struct call *call) {
    size_t size = 0;
    wrapper_execute(call);
    wrapper_bytes(call, bug->argument, &size)[bug->variant] ^= 0x40;
}

// The variant is an offset from the end of the buffer.
static void write_from_end(const struct bug *bug, struct call *call) {
    size_t size = 0;
    wrapper_execute(call);
    unsigned char *bytes = wrapper_bytes(call, bug->argument, &size);
    (bytes + size)[bug->variant] ^= 0x40;
}

// Changes the last place of one f32, which stays within its bounds.
static void flicker(const struct bug *bug, struct call *call) {
    size_t size = 0;
    wrapper_execute(call);
    wrapper_bytes(call, bug->argument, &size)[0] ^= (unsigned char)(call->execution == 1);
}

// The faults below strike only where dst has at least 13 channels or columns, so that a list can
// mix good cases with bad ones, and a bad one can be shrunk.
static bool strikes(struct call *call) {
    const struct values dst = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    free(dst.at);
    wrapper_execute(call);
    return dst.dims[1] >= 13;
}

// The variant is a signal, or 0 to exit.
static void die(const struct bug *bug, struct call *call) {
    if (!strikes(call))
        return;
    if (!bug->variant)
        _exit(0);
    signal(bug->variant, SIG_DFL);
    raise(bug->variant);
}

static void hang(const struct bug *bug, struct call *call) {
    (void)bug;
    if (!strikes(call))
        return;
    printf("hanging in process %ld\n", (long)getpid());
    fflush(stdout);
    for (;;)
        pause();
}

// Stops the process in a case's first call, as a debugger or a batch system might.
static void stop(const struct bug *bug, struct call *call) {
    (void)bug;
    if (!strikes(call) || call->execution > 1 || access("stopped", F_OK) == 0)
        return;
    FILE *note = fopen("stopped", "we");
    fprintf(note, "%ld\n", (long)getpid());
    fclose(note);
    raise(SIGSTOP);
}

// A case whose dst has 7 channels or columns spoils the later ones of its process. The variant is
// a signal that they die of, or 0 for a wrong result.
static void poison(const struct bug *bug, struct call *call) {
    static bool is_poisoned;
    const bool is_struck = strikes(call) && is_poisoned;
    const struct values dst = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DST));
    is_poisoned = is_poisoned || dst.dims[1] == 7;
    dst.at[0] += 1000;
    if (is_struck)
        wrapper_write(call, wrapper_memory(call, DNNL_ARG_DST), &dst);
    free(dst.at);
    if (is_struck && bug->variant)
        die(bug, call);
}

// Gives a wrong result only with three threads, the ISA limit SSE4.1 and a primitive cache.
static void depend_on_surroundings(const struct bug *bug, struct call *call) {
    (void)bug;
    int capacity = 0;
    size_t size = 0;
    const char *isa = getenv("ONEDNN_MAX_CPU_ISA");
    const char *threads = getenv("OMP_NUM_THREADS");
    dnnl_get_primitive_cache_capacity(&capacity);
    wrapper_execute(call);
    if (isa && strcasecmp(isa, "sse41") == 0 && threads && *threads == '3' && capacity == 5)
        wrapper_bytes(call, DNNL_ARG_DST, &size)[3] ^= 0x40;
}

// No bug: it prints the file, if any, that each of src and the weights is mapped from.
static void tell_mappings(const struct bug *bug, struct call *call) {
    (void)bug;
    for (int i = 0; i < 2 && call->execution == 1; i++) {
        size_t size = 0;
        const uintptr_t address =
            (uintptr_t)wrapper_bytes(call, i ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC, &size);
        FILE *maps = fopen("/proc/self/maps", "re");
        char line[1024];
        while (maps && fgets(line, sizeof line, maps)) {
            char *end = NULL;
            if (strtoull(line, &end, 16) <= address && address < strtoull(end + 1, NULL, 16) &&
                strrchr(line, '/'))
                printf("mapped from %s", strrchr(line, '/') + 1);
        }
        if (maps)
            fclose(maps);
    }
    wrapper_execute(call);
}

const struct bug process_bugs[] = {
    {"last-byte-unwritten", leave_unwritten, DNNL_ARG_DST, 1},
    {"last-float-unwritten", leave_unwritten, DNNL_ARG_DST, 4},
    {"tail-unwritten", leave_unwritten, DNNL_ARG_DST, 32},
    {"old-dst-added", add_old_dst, 0, 1},
    {"old-dst-times-zero", add_old_dst, 0, 0},
    {"write-before-dst", write_from_start, DNNL_ARG_DST, -1},
    {"write-after-dst", write_from_end, DNNL_ARG_DST, 0},
    {"write-far-after-dst", write_from_end, DNNL_ARG_DST, 2000},
    {"write-after-src", write_from_end, DNNL_ARG_SRC, 3},
    {"write-in-gap", write_from_start, DNNL_ARG_DST, 100},
    {"dirty-padding", write_from_end, DNNL_ARG_DST, -2},
    {"src-modified", write_from_start, DNNL_ARG_SRC, 5},
    {"wei-modified", write_from_end, DNNL_ARG_WEIGHTS, -1},
    {"bias-modified", write_from_start, DNNL_ARG_BIAS, 0},
    {"last-place-flickers", flicker, DNNL_ARG_DST},
    {"tell-mappings", tell_mappings},
    {"crash", die, 0, SIGSEGV},
    {"exit", die, 0, 0},
    {"hang", hang},
    {"stop", stop},
    {"poisoned-result", poison},
    {"poisoned-crash", poison, 0, SIGSEGV},
    {"needs-surroundings", depend_on_surroundings},
    {"execution-fails", NULL},
    {NULL},
};
