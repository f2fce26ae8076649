// The account of a failure, for people.
#pragma once

#include "base/text.h"
#include "run/result.h"

// Adds whole lines, each after `indent`: wrong elements, where they cluster, and the diagnosis.
void details_print(struct text *text, const struct result *result, const char *indent);
