// Descriptors of weights with compensation. No call makes one; only a primitive that consumes such
// weights does.
#pragma once

#include "backend/onednn/plan.h"

// Gives the descriptor of the plan's dst the compensation that the problem asks for. The case is
// skipped if no consumer has that.
bool compensation_describe(struct plan *plan, struct outcome *outcome);
