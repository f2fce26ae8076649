// The ranges that a program holds its outputs to: all of them if they are few, and else a sample.
#pragma once

#include "check/check_result.h"
#include "export/case_data.h"
#include "export/draft.h"

// Adds the output's table, and the statement that compares `variable` with it. A sample has the
// wrong elements that `check` lists. The data must have its references. Returns the width of the
// widest range.
double expected_add(struct draft *draft, const struct case_data *data, int place,
                    const struct check_result *check, const char *variable,
                    struct text *statements);
