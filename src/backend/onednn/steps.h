// The reorders around a kernel, and the execution of them all in order.
#pragma once

#include "backend/onednn/plan.h"

// Makes a reorder between two memories, which stay the caller's.
dnnl_status_t steps_create_reorder(const struct device *device, dnnl_memory_t from,
                                   dnnl_memory_t to, struct reorder *reorder);
dnnl_status_t steps_run_reorder(const struct device *device, const struct reorder *reorder);

// These are the back end's `stage`, `execute` and `time_steps`.
bool steps_stage(struct plan *plan, int place, void *memory, bool has_old_contents,
                 struct outcome *outcome);
bool steps_execute(struct plan *plan, int64_t calls, struct outcome *outcome);
bool steps_time(struct plan *plan, double ms[STEP_COUNT], struct outcome *outcome);

void steps_release(struct plan *plan);
