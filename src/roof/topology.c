#include "roof/topology.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

enum { CACHES = MOST_LEVELS - 1, SOCKET = CACHES, PARTS, MOST_INDICES = 8 };

struct cpu {
    int number;
    double bytes[CACHES];
    int parts[PARTS];   // a name for each of its caches, and for its socket
    int sharers[PARTS]; // how many chosen CPUs have that part too
    double top_khz;
    bool is_chosen;
};

static double read_number(const char *folder, int cpu, int index, const char *name) {
    char path[512];
    if (index < 0)
        text_format(path, sizeof path, "%s/cpu%d/%s", folder, cpu, name);
    else
        text_format(path, sizeof path, "%s/cpu%d/cache/index%d/%s", folder, cpu, index, name);
    return file_find_number(path, "", 0);
}

// A cache is named by the first CPU that shares it.
static struct cpu read_cpu(const char *folder, int number) {
    struct cpu cpu = {number,
                      .top_khz = read_number(folder, number, -1, "cpufreq/cpuinfo_max_freq")};
    cpu.parts[SOCKET] = (int)read_number(folder, number, -1, "topology/physical_package_id");
    for (int index = 0; index < MOST_INDICES; index++) {
        char path[512];
        char type[32];
        text_format(path, sizeof path, "%s/cpu%d/cache/index%d/type", folder, number, index);
        if (!file_find_line(path, "", type, sizeof type))
            break;
        const int level = (int)read_number(folder, number, index, "level") - 1;
        if (strcmp(type, "Instruction") == 0 || level < 0 || level >= CACHES)
            continue;
        cpu.bytes[level] = 1024 * read_number(folder, number, index, "size");
        cpu.parts[level] = (int)read_number(folder, number, index, "shared_cpu_list");
    }
    return cpu;
}

static bool is_better(const struct cpu *cpu, const struct cpu *other) {
    for (int part = 0; part < PARTS; part++) {
        if (cpu->sharers[part] != other->sharers[part])
            return cpu->sharers[part] < other->sharers[part];
    }
    return cpu->top_khz > other->top_khz;
}

// Returns its number, and adds the caches that no earlier one had to `bytes`.
static int choose_next(struct cpu *cpus, int count, double bytes[CACHES]) {
    struct cpu *best = cpus;
    for (struct cpu *cpu = cpus; cpu < cpus + count; cpu++) {
        if (best->is_chosen || (!cpu->is_chosen && is_better(cpu, best)))
            best = cpu;
    }
    best->is_chosen = true;
    for (int level = 0; level < CACHES; level++)
        bytes[level] += best->sharers[level] ? 0 : best->bytes[level];
    for (struct cpu *cpu = cpus; cpu < cpus + count; cpu++) {
        for (int part = 0; part < PARTS; part++)
            cpu->sharers[part] += cpu->parts[part] == best->parts[part];
    }
    return best->number;
}

bool topology_choose(const char *folder, const cpu_set_t *allowed, int threads,
                     struct topology *topology) {
    struct cpu *cpus = memory_new((size_t)CPU_COUNT(allowed), sizeof *cpus);
    double bytes[CACHES] = {0};
    int count = 0;
    for (int number = 0; number < CPU_SETSIZE; number++) {
        if (CPU_ISSET((size_t)number, allowed))
            cpus[count++] = read_cpu(folder, number);
    }
    *topology = (struct topology){threads};
    for (int i = 0; i < threads; i++)
        topology->cpus[i] = choose_next(cpus, count, bytes);
    for (int level = 0; level < CACHES && bytes[level] > 0; level++) {
        struct level *cache = &topology->caches[topology->cache_count++];
        text_format(cache->name, sizeof cache->name, "L%d", level + 1);
        cache->bytes = bytes[level];
    }
    free(cpus);
    return topology->cache_count > 0;
}
