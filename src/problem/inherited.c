#include "problem/inherited.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/architecture.h"
#include "problem/option.h"

// oneDNN reads a variable under its older name too, and ignores a value that it does not know.
// It knows neither another architecture's instruction sets nor the names of SVE's.
static void take_variable(struct problem *problem, enum option_id id, const char *name,
                          const char *older_name) {
    const char *value = getenv(name);
    if ((!value || !*value) && older_name)
        value = getenv(older_name);
    if (value && *value && !architecture_sve_bytes(value) &&
        architecture_check_isa(THIS_ARCHITECTURE, value, &(struct error){""}))
        option_apply(id, value, problem, &(struct error){""});
}

// A clean shell has the cores of the first process; taskset, numactl and Slurm give fewer.
static bool is_confined(void) {
    cpu_set_t own;
    cpu_set_t first;
    return sched_getaffinity(0, sizeof own, &own) == 0 &&
           sched_getaffinity(1, sizeof first, &first) == 0 && CPU_COUNT(&own) != CPU_COUNT(&first);
}

bool inherited_spell_out(struct problem *problem, int threads) {
    struct environment *environment = &problem->settings.environment;
    const struct environment given = *environment;
    const bool is_library = !given.plugin[0];
    if (is_library && !given.primitive_cache)
        take_variable(problem, OPTION_PRIMITIVE_CACHE, "ONEDNN_PRIMITIVE_CACHE_CAPACITY", NULL);
    if (given.engine.kind == ENGINE_CPU) {
        if (is_library && !given.isa)
            take_variable(problem, OPTION_ISA, "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA");
        if (is_library && !given.isa_hints)
            take_variable(problem, OPTION_ISA_HINTS, "ONEDNN_CPU_ISA_HINTS", "DNNL_CPU_ISA_HINTS");
        if (!given.threads &&
            (getenv("OMP_NUM_THREADS") || getenv("OMP_THREAD_LIMIT") || is_confined()))
            environment->threads = threads;
    }
    return memcmp(&given, environment, sizeof given) != 0;
}
