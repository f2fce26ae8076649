// Which cases `compare` sets side by side.
#pragma once

#include "input/presets.h"
#include "input/suite.h"

enum { MOST_VARIANTS = 34 }; // every kernel of a survey, and the scalar reference

// Whether several values of the option are compared without --by.
bool variants_differ_in(enum option_id id);

// Whether the option is for a library, and means nothing to a plug-in.
bool variants_is_for_library(enum option_id id);

// Marks the families that --by names.
bool variants_parse_by(const char *text, bool varied[MAX_OPTIONS], struct error *error);

// Makes cases that differ only in what is compared the variants of the first of them, and then
// multiplies each group by the lists in `variants`, whose first values the cases have already. A
// variant on a plug-in gets one on the library beside it, which `is_implied`.
bool variants_assign(struct suite *suite, const struct presets *variant_values,
                     struct error *error);

// Takes out those implied variants again, for a machine that lacks the library.
void variants_drop_implied(struct suite *suite);
