// Times weighted by calls: what a whole model takes, and how that compares.
#pragma once

#include "results/document.h"

// Adds what an entry is compared with, such as "--lib=new against --lib=old", and returns the
// figures of that comparison. NULL, with nothing added, if it has none that counts.
const json_t *totals_find_comparison(struct text *label, const json_t *entry);

// Sets the head's `totals` from the entries that have calls and a time. Then it settles the gate
// of those with a `versus.threshold`: they are too slow only if their total is too. The cases of a
// --model also make its `model_times`.
void totals_conclude(struct document *document);
