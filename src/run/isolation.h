// Finds out whether a failure needs an earlier case of its worker, as one from a poisoned cache or
// a damaged heap does.
#pragma once

#include "input/suite.h"
#include "run/supervisor.h"

// Call it with the result that supervisor_run has just given. If the case ends otherwise in a new
// worker, the result's reason says so, and `causes` gets the lines of the earlier cases that bring
// the failure back, if a few do. The failure stands in any case.
void isolation_find_causes(struct supervisor *supervisor, const struct problem *problem,
                           struct result *result, struct words *causes);

// The same for a failure in another supervisor's worker, which had this history.
void isolation_find_among(const struct words *history, struct supervisor *supervisor,
                          const struct problem *problem, struct result *result,
                          struct words *causes);

// The same for a variant of `compare` or `explain`, whose worker has moved on. The suspects are
// the suite's cases before `end`. A timed variant had a worker of its own, and is left alone.
void isolation_find_causes_in_suite(struct supervisor *supervisor, const struct suite *suite,
                                    int end, const struct problem *problem, struct result *result,
                                    struct words *causes);
