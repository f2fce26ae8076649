// Looks at a kernel's buffers after it has run, for writes that it must not make.
#pragma once

#include "check/check_result.h"
#include "check/trial.h"

// Each is true if all is well. Otherwise it fills the result and fails the outcome.

// Checks every guard, and that no input has changed.
bool inspect_surroundings(const struct trial *trial, enum poison poison, struct check_result *check,
                          struct outcome *outcome);

// Checks that an output's padding is zero and its gaps are untouched. This overwrites the
// output's elements in the buffer, so extract them first.
bool inspect_spare_bytes(struct trial *trial, int output, enum poison poison,
                         struct check_result *check, struct outcome *outcome);
