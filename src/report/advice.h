// What `explain` found, in words.
#pragma once

#include "results/entry.h"

// Adds whole lines, or nothing for an entry that was not explained. Reproducers are not wrapped.
void advice_print(struct text *text, const json_t *entry, int width);
