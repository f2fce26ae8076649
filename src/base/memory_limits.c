#include "base/memory_limits.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/cgroup.h"
#include "base/file.h"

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
