// Checks one execution of a new primitive, to see whether a failure needs the earlier ones.
#pragma once

#include "check/trial.h"
#include "run/result.h"

struct single_execution {
    int pass, round;
    unsigned conditions;      // none of other sizes, nor of a second thread
    struct arithmetic limits; // that its data stays inside
};

// If the result says that memory was spoiled, nothing has been released and the process must end.
void single_execution_check(struct library library, const struct problem *problem,
                            struct single_execution execution, struct result *result);
