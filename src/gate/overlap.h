// Whether a run and its baseline have anything to compare. A gate that has not must not pass.
#pragma once

#include "gate/baseline.h"

// Judges the whole list, that of all shards, before anything runs.
bool overlap_check_list(const struct baseline *baseline, const struct suite *suite,
                        struct error *error);

// Judges a whole run's results, and sets the head's `baseline.failure` if nothing was compared.
// False if the baseline itself is the cause.
bool overlap_conclude(struct document *document);
