// Finds out whether a failure needs an earlier case of its worker, as one from a poisoned cache or
// a damaged heap does.
#pragma once

#include "run/supervisor.h"

// Call it with the result that supervisor_run has just given. If the case ends otherwise in a new
// worker, the result's reason says so, and `causes` gets the lines of the earlier cases that bring
// the failure back, if a few do. The failure stands in any case.
void isolation_find_causes(struct supervisor *supervisor, const struct problem *problem,
                           struct result *result, struct words *causes);
