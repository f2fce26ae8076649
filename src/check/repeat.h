// --mode=B: whether a kernel gives the same bits every time.
#pragma once

#include "check/check_result.h"
#include "check/trial.h"

// Always fills the outcome. The reference has no part in it.
void repeat_trial(struct trial *trial, struct check_result *check, struct outcome *outcome);
