// The scheduler can leave two threads on one core for a second or more. Each then spins through its
// whole time slice at every barrier, and a call of microseconds takes eight milliseconds.
#include "measure/placement.h"

#include <omp.h>
#include <poll.h>
#include <sched.h>
#include <stddef.h>

#include "base/library_threads.h"

// Takes the first core that this thread may use and that no other has. -1 if there is none.
static int claim_core(const cpu_set_t *allowed, cpu_set_t *taken) {
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, allowed) && !CPU_ISSET(core, taken)) {
            CPU_SET(core, taken);
            return (int)core;
        }
    }
    return -1;
}

static bool move_to_free_core(cpu_set_t *taken) {
    cpu_set_t allowed;
    int core = -1;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return false;
#pragma omp critical(placement)
    core = claim_core(&allowed, taken);
    if (core < 0)
        return false;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)core, &only);
    const bool moved = sched_setaffinity(0, sizeof only, &only) == 0;
    sched_setaffinity(0, sizeof allowed, &allowed);
    return moved;
}

bool placement_spread_threads(void) {
    if (library_threads_are_apart()) {
        omp_pause_resource_all(omp_pause_soft);
        return false;
    }
    cpu_set_t taken;
    bool moved = false;
    CPU_ZERO(&taken);
#pragma omp parallel reduction(|| : moved)
    {
        const int core = sched_getcpu();
        bool shares = false;
#pragma omp critical(placement)
        if (core >= 0 && core < CPU_SETSIZE) {
            shares = CPU_ISSET((size_t)core, &taken);
            CPU_SET((size_t)core, &taken);
        }
#pragma omp barrier
        moved = shares && move_to_free_core(&taken);
    }
    return moved;
}

bool placement_end_openmp_threads(void) {
    const int before = library_threads_in_process();
    omp_pause_resource_all(omp_pause_soft);
    poll(NULL, 0, 1); // a thread that has been joined is still listed for a moment
    return library_threads_in_process() < before;
}
