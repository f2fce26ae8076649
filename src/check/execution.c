#include "check/execution.h"

#include <stdlib.h>

#include "base/library_threads.h"
#include "base/memory.h"
#include "base/number.h"
#include "check/buffers.h"
#include "tensor/fence.h"

int execution_threads(const struct trial *trial) {
    return trial->problem->execution_threads ? trial->problem->execution_threads
                                             : trial->own_threads;
}

// Every OpenMP thread that the library may have used.
static int team_of(const struct trial *trial) {
    return (int)number_max(number_max(trial->own_threads, execution_threads(trial)),
                           trial->problem->creation_threads);
}

unsigned execution_possible(const struct trial *trial, unsigned conditions) {
    conditions = conditions_without(conditions, trial->library.omitted_conditions);
    if (execution_threads(trial) == 1 || trial->kernel.needs_all_threads ||
        library_threads_are_fixed())
        conditions &= ~(unsigned)CONDITIONS_OF_THREADS;
    if (!trial->has_movable_buffers)
        conditions &= ~(unsigned)CONDITIONS_OF_PLACEMENT;
    return trial->problem->settings.environment.engine.kind == ENGINE_CPU
               ? conditions
               : conditions & (CONDITIONS_OF_PLACEMENT | CONDITIONS_OF_SIZE);
}

bool execution_prepare(struct trial *trial, unsigned conditions, enum poison poison,
                       struct outcome *outcome) {
    if (!buffers_place(trial, conditions, true, outcome))
        return false;
    trial_reset(trial, poison);
    return true;
}

// Each argument's buffer and inner one, and last the scratchpad and the workspace.
static const struct buffer **list_buffers(const struct trial *trial) {
    const size_t count = (size_t)trial->signature.count;
    const struct buffer **buffers = memory_new(2 * count + 2, sizeof(struct buffer *));
    for (size_t i = 0; i < count; i++) {
        buffers[2 * i] = &trial->buffers[i];
        buffers[2 * i + 1] = &trial->inner[i];
    }
    buffers[2 * count] = &trial->scratch;
    buffers[2 * count + 1] = &trial->workspace;
    return buffers;
}

static bool execute_once(struct trial *trial, struct outcome *outcome) {
    return trial_execute(trial, 1, outcome);
}

static bool call_fenced(struct trial *trial, bool (*call)(struct trial *, struct outcome *),
                        unsigned conditions, enum heap_fill fill, struct side_effects *effects,
                        struct outcome *outcome) {
    struct fp_control control = {conditions & CONDITION_ROUND_UPWARD,
                                 conditions & CONDITION_FLUSH_TO_ZERO};
    const int count = trial->signature.count;
    const struct buffer **buffers = list_buffers(trial);
    fence_raise(buffers, 2 * count + 2);
    bulk_fill_new_blocks(fill);
    // Nothing slow may come between these three steps. Each uses every thread, and waking one that
    // has gone to sleep takes longer than a small kernel.
    if (control.rounds_upward || control.flushes)
        control = fp_control_set(control, team_of(trial));
    const bool has_run = call(trial, outcome);
    *effects = (struct side_effects){.fp_change = fp_control_take_change(control, team_of(trial))};
    bulk_fill_new_blocks(HEAP_UNTOUCHED);
    const struct fence_touch touch = fence_lower();
    if (touch.buffer >= 0) {
        effects->over_read = touch.buffer < 2 * count ? trial->signature.at[touch.buffer / 2].name
                             : touch.buffer == 2 * count ? trial_scratch_name(trial)
                                                         : trial_workspace_name(trial);
        effects->offset = touch.offset;
        effects->bytes = buffers[touch.buffer]->bytes;
    }
    free((void *)buffers);
    return has_run;
}

struct fp_change execution_take_fp_change(const struct trial *trial) {
    return fp_control_take_change((struct fp_control){0}, team_of(trial));
}

bool execution_run(struct trial *trial, unsigned conditions, enum heap_fill fill,
                   struct side_effects *effects, struct outcome *outcome) {
    const double call_ms = trial->call_ms;
    trial->threads_now = conditions & CONDITION_ONE_THREAD      ? 1
                         : conditions & CONDITION_FEWER_THREADS ? execution_threads(trial) - 1
                                                                : 0;
    atomic_store(&trial->library.watch->conditions, conditions);
    const bool has_run = call_fenced(trial, execute_once, conditions, fill, effects, outcome);
    atomic_store(&trial->library.watch->conditions, 0);
    trial->threads_now = 0;
    // Timing starts from this estimate.
    if (conditions && call_ms > 0)
        trial->call_ms = call_ms;
    return has_run;
}

bool execution_prime(struct trial *trial, struct side_effects *effects, struct outcome *outcome) {
    trial_reset(trial, POISON_FIRST);
    return call_fenced(trial, trial_prime_again, 0, HEAP_POISONED, effects, outcome);
}
