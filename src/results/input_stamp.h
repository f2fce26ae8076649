// Lets --resume see that a case's own files have changed: its graph, its tensors or its weights.
#pragma once

#include <jansson.h>

#include "problem/problem.h"

// Sets the entry's `input_stamp` from those files' names, sizes and dates, if the case has any.
void input_stamp_store(json_t *entry, const struct problem *problem);

bool input_stamp_is_current(const json_t *entry, const struct problem *problem);
