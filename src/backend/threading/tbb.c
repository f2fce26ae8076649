#include "backend/threading/tbb.h"

#include <dlfcn.h>
#include <omp.h>

#include "backend/module.h"
#include "backend/threading/modules.h"
#include "base/number.h"

static const struct tbb_calls *tbb;
static bool uses_arenas;
// Only the first thread raises this, since a second asks for no more threads than that has had.
static int process_limit;

bool tbb_is_loaded(void) {
    return dlopen("libtbb.so.12", RTLD_LAZY | RTLD_NOLOAD);
}

// An arena gets no more threads than the process may have.
static void run_in_arena(int count, thread_task *task, void *context) {
    if (count > process_limit) {
        process_limit = count;
        tbb->limit(count);
    }
    tbb->run_in_arena(count, task, context);
}

bool tbb_start(bool has_own_callers, struct thread_runtime *runtime, struct device_info *info,
               struct error *error) {
    __typeof__(dnnprobe_tbb_open) *open_module = NULL;
    // The module must get the library's TBB, and not load another.
    if (!tbb_is_loaded())
        return FAIL(error, "it has not loaded oneTBB's libtbb.so.12");
    if (!module_find_function("tbb", "a C++ compiler and TBB's headers", &open_module, error))
        return false;
    tbb = open_module();
    text_append(info->runtime, sizeof info->runtime, " %s", tbb->version());
    if (has_own_callers)
        info->most_threads = tbb->count_cores();
    process_limit = (int)number_min(omp_get_max_threads(), info->most_threads);
    tbb->limit(process_limit);
    uses_arenas = !has_own_callers;
    *runtime = (struct thread_runtime){.is_apart = true,
                                       .is_fixed = has_own_callers,
                                       .count = process_limit,
                                       .enclose = uses_arenas ? run_in_arena : NULL};
    return true;
}

static const struct backend *enclosed;

struct execution {
    struct plan *plan;
    int64_t calls;
    double *step_ms; // if the steps are to be timed
    struct outcome *outcome;
    bool has_run;
};

static void execute_here(void *context) {
    struct execution *call = context;
    call->has_run = call->step_ms ? enclosed->time_steps(call->plan, call->step_ms, call->outcome)
                                  : enclosed->execute(call->plan, call->calls, call->outcome);
}

static bool execute_in_arena(struct execution call) {
    run_in_arena(omp_get_max_threads(), execute_here, &call);
    return call.has_run;
}

static bool execute(struct plan *plan, int64_t calls, struct outcome *outcome) {
    return execute_in_arena((struct execution){plan, calls, NULL, outcome});
}

static bool time_steps(struct plan *plan, double ms[STEP_COUNT], struct outcome *outcome) {
    return execute_in_arena((struct execution){plan, 1, ms, outcome});
}

const struct backend *tbb_enclose_backend(const struct backend *backend) {
    static struct backend enclosing;
    if (!uses_arenas)
        return backend;
    enclosed = backend;
    enclosing = *backend;
    enclosing.execute = execute;
    enclosing.time_steps = backend->time_steps ? time_steps : NULL;
    return &enclosing;
}
