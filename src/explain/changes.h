// The small changes to a case that may get it another kernel.
#pragma once

#include "problem/editor.h"

// Calls `visit` with each change. Some leave the problem as it is.
void changes_visit(const struct problem *problem,
                   void (*visit)(const struct change *change, void *context), void *context);
