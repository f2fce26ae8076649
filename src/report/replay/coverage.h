// What became of each call of a log.
#pragma once

#include "results/document.h"

// Adds whole lines: the calls that were replayed, not run or unreadable, and what was assumed.
// Adds nothing for a run without a log.
void coverage_print(struct text *text, struct document *document);

// Calls `visit` with one entry for each logged case, since a sweep or a comparison has several.
// Returns how many it left out, as merged results of a log that the head does not describe.
int coverage_visit(struct document *document, void (*visit)(const json_t *entry, void *context),
                   void *context);
