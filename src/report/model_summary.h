// The closing lines on the models of a run: milliseconds a token, and what those leave out.
#pragma once

#include <jansson.h>

#include "base/text.h"

// Adds nothing for a run without --model.
void model_summary_print(struct text *text, const json_t *head);
