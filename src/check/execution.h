// One execution of a trial under given conditions, with a watch on what the kernel does beside its
// work: reads outside its buffers, and changes to the floating-point state.
#pragma once

#include "base/fp_control.h"
#include "check/conditions.h"
#include "check/trial.h"

struct side_effects {
    const char *over_read; // the name of a buffer that was read outside, or NULL
    int64_t offset;        // of the first byte outside that was touched, from the buffer's start
    size_t bytes;          // of that buffer
    struct fp_change fp_change;
};

// The threads of an execution without any condition on them.
int execution_threads(const struct trial *trial);

// Those of the conditions that this trial can run under.
unsigned execution_possible(const struct trial *trial, unsigned conditions);

// Places the buffers as the conditions have them, with the inputs that they hold, and resets them.
bool execution_prepare(struct trial *trial, unsigned conditions, enum poison poison,
                       struct outcome *outcome);

// Executes once, after execution_prepare with the same conditions.
bool execution_run(struct trial *trial, unsigned conditions, enum heap_fill fill,
                   struct side_effects *effects, struct outcome *outcome);

// Calls a plug-in's `prepare` on the data that is loaded, with the guards of POISON_FIRST.
bool execution_prime(struct trial *trial, struct side_effects *effects, struct outcome *outcome);

// Looks for a change from the usual floating-point state, and undoes it.
struct fp_change execution_take_fp_change(const struct trial *trial);
