// The reorders around a kernel, and the execution of them all in order.
#pragma once

#include "backend/onednn/plan.h"

// These are the back end's `stage`, `execute` and `time_steps`.
bool steps_stage(struct plan *plan, int place, void *memory, bool has_old_contents,
                 struct outcome *outcome);
bool steps_execute(struct plan *plan, int64_t calls, struct outcome *outcome);
bool steps_time(struct plan *plan, double ms[STEP_COUNT], struct outcome *outcome);
