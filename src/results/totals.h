// Times weighted by calls: what a whole model takes, and how that compares.
#pragma once

#include "results/document.h"

// Adds what an entry is compared with, such as "--lib=new against --lib=old", and returns the
// figures of that comparison. NULL, with nothing added, if it has none that counts.
const json_t *totals_find_comparison(struct text *label, const json_t *entry);

// Adds a label in the spelling that all ops share. They spell one --dt with as many types as they
// have tensors, so the key has bf16 for bf16:bf16.
void totals_print_key(struct text *key, const char *label);

// Sets the head's `totals` from the entries that have calls and a time. Then it settles the gate
// of those with a `versus.threshold`: they are too slow only if their total is too. The cases of a
// --model also make its `model_times`.
void totals_conclude(struct document *document);
