// The CPUs on which some threads do best, and the caches that they have there.
#pragma once

#include <sched.h>

#include "roof/peaks.h"

#define TOPOLOGY_FOLDER "/sys/devices/system/cpu"

struct topology {
    int threads;
    int cpus[CPU_SETSIZE];
    int cache_count;
    struct level caches[MOST_LEVELS - 1]; // nearest first, with no rates
};

// Spreads the threads over the allowed CPUs, of which there must be enough: over cores first, then
// over caches and sockets. False if `folder`, which is like TOPOLOGY_FOLDER, describes no cache.
bool topology_choose(const char *folder, const cpu_set_t *allowed, int threads,
                     struct topology *topology);
