// A plan's memory on the device: copies of our buffers, guards included, and scratch memory.
#pragma once

#include "backend/cuda/plan.h"

// These are the back end's `bind` and `transfer`.
bool buffers_bind(struct plan *plan, int place, void *ours, struct outcome *outcome);
bool buffers_transfer(struct plan *plan, enum transfer way, struct outcome *outcome);

// Allocates what the route calls for, unless that has been done.
bool buffers_add_scratch(struct plan *plan, struct outcome *outcome);
void buffers_release(struct plan *plan);
