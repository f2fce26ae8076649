// Reports wrong values: how many, where, and why.
#pragma once

#include "check/diagnose/experiment.h"

// Fills the result, and fails the outcome. The output buffers must still hold the wrong values.
void explain_failure(struct trial *trial, const struct operands *operands,
                     const struct failure *failure, struct check_result *check,
                     struct outcome *outcome);
