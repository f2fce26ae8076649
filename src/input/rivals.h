// Which cases `compare` sets side by side.
#pragma once

#include "input/presets.h"
#include "input/suite.h"

enum { MOST_CONTENDERS = 34 }; // every kernel of a survey, and the scalar reference

// Whether several values of the option are compared without --by.
bool rivals_differ_in(enum option_id id);

// Marks the families that --by names.
bool rivals_parse_by(const char *text, bool varied[OPTION_COUNT], struct error *error);

// Makes cases that differ only in what is compared the rivals of the first of them, and then
// multiplies each group by the lists in `contenders`, whose first values the cases have already.
bool rivals_assign(struct suite *suite, const struct presets *contenders, struct error *error);
