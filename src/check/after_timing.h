// The check of a plug-in's kernel after it was timed. A kernel that has seen the same call
// thousands of times may have stopped computing, so it gets fresh data with as little else changed
// as can be.
#pragma once

#include "check/check_result.h"
#include "check/trial.h"

// False, with the result and the outcome filled, if the outputs are wrong. The trial keeps the
// fresh data. `fresh_ms` gets the time that the first call on it took, by the host's clock.
bool after_timing_check(struct trial *trial, double *fresh_ms, struct check_result *check,
                        struct outcome *outcome);
