// The kernels of ours that a plan's route calls for: copies, zero-point sums and the epilogue.
#pragma once

#include "backend/cuda/plan.h"

// Lists them in the plan, with their scratch memory. They can be launched only if they were listed
// after all memory was there. It skips a case that they cannot handle.
bool launches_list(struct plan *plan, struct outcome *outcome);
