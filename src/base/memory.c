#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/file.h"

static void *require(void *block) {
    if (!block) {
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

// The number after `key` in a /proc or /sys file, or `otherwise`.
static double read_figure(const char *path, const char *key, double otherwise) {
    char line[64];
    if (!file_find_line(path, key, line, sizeof line))
        return otherwise;
    char *end = NULL;
    const double figure = strtod(line, &end);
    return end == line ? otherwise : figure;
}

static double address_space_left(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * read_figure("/proc/self/status", "VmSize:", 0);
}

double memory_available(void) {
    const double machine = 1024 * read_figure("/proc/meminfo", "MemAvailable:", INFINITY);
    const double cgroup =
        fmin(read_figure("/sys/fs/cgroup/memory.max", "", INFINITY),
             read_figure("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", INFINITY));
    return fmax(0, fmin(fmin(machine, cgroup), address_space_left()));
}
