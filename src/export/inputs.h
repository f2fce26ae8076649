// The values of a program's inputs: listed if they are few, and else generated.
#pragma once

#include "export/case_data.h"
#include "export/draft.h"

// How many values a program would have to list for this input.
int64_t inputs_count_listed(const struct case_data *data, int place);

// Adds the input's tables, unless the draft has them, and the statements that put its values into
// `variable`, one a line.
void inputs_add(struct draft *draft, const struct case_data *data, int place, const char *variable,
                struct text *statements);
