// Decides whether a kernel is right.
#pragma once

#include "check/check_result.h"
#include "check/trial.h"

// Runs an allocated trial on each set of data that the case calls for, and always fills the
// outcome: PASSED, MISTRUSTED, FAILED, or whatever stopped it.
void check_trial(struct trial *trial, struct check_result *check, struct outcome *outcome);
