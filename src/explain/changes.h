// The small changes to a case that may get it another kernel.
#pragma once

#include "problem/editor.h"

// Calls `visit` with each change. Some leave the problem as it is. `refusal` is why the case has no
// kernel, or empty.
void changes_visit(const struct problem *problem, const char *refusal,
                   void (*visit)(const struct change *change, void *context), void *context);
