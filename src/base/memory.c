#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/cgroup.h"
#include "base/file.h"

// An allocator belongs to its process.
static void (*exhaustion_handler)(void);

void memory_on_exhaustion(void (*handler)(void)) {
    exhaustion_handler = handler;
}

static void *require(void *block) {
    if (!block) {
        if (exhaustion_handler)
            exhaustion_handler();
        fputs("dnnprobe: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_new(size_t count, size_t size) {
    return require(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return require(reallocarray(block, count ? count : 1, size));
}

void *memory_make_room(void *array, int64_t count, size_t size) {
    return array && count & (count - 1) ? array
                                        : memory_resize(array, count ? 2 * (size_t)count : 1, size);
}

char *memory_copy_string(const char *string) {
    return require(strdup(string));
}

// What is left of a `ulimit`, whose use /proc states under `key`.
static double left_of_limit(struct rlimit limit, const char *key) {
    if (limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * file_find_number("/proc/self/status", key, 0);
}

double memory_available(void) {
    struct rlimit space = {RLIM_INFINITY};
    struct rlimit data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    const double machine = 1024 * file_find_number("/proc/meminfo", "MemAvailable:", INFINITY);
    const double process = fmin(left_of_limit(space, "VmSize:"), left_of_limit(data, "VmData:"));
    return fmax(0, fmin(fmin(machine, process), cgroup_memory_left("/proc/self")));
}

bool memory_is_nearly_exhausted(void) {
    // OpenBLAS asks for 128 MB at a time, which is more than a thread's stack or malloc's arena.
    const size_t bytes = 160 << 20;
    void *probe = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (probe != MAP_FAILED)
        munmap(probe, bytes);
    return probe == MAP_FAILED;
}
