// What happened around a kernel, in words: partitions, packing, reorders and views.
#pragma once

#include "results/entry.h"

// Adds whole lines, each after `indent`, or nothing for a case that has no such thing.
void kernel_steps_print(struct text *text, const json_t *entry, const char *indent);
