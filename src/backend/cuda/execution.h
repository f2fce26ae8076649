// Running a plan's steps, and timing them by the GPU's own clock.
#pragma once

#include "backend/cuda/plan.h"

// These are the back end's `prime`, `execute`, `time`, `time_steps` and `flush`.
bool execution_prime(struct plan *plan, struct outcome *outcome);
bool execution_run(struct plan *plan, int64_t calls, struct outcome *outcome);
bool execution_time(struct plan *plan, int64_t calls, double *elapsed_ms, struct outcome *outcome);
bool execution_time_steps(struct plan *plan, double ms[STEP_COUNT], struct outcome *outcome);
bool execution_flush(struct device *device, struct outcome *outcome);
