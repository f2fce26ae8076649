// Takes one case through its mode, in this process: create, check, time.
#pragma once

#include "check/trial.h"
#include "run/result.h"

// If the result says that memory was spoiled, nothing has been released and the process must end.
void perform_case(struct library library, const struct problem *problem, struct result *result);
