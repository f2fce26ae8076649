// What many cases come to together.
#pragma once

#include "results/document.h"

// Adds whole lines: for each contender its geometric mean against the base, and the worst few
// cases, if at least two were compared; then a log's accounts and findings, and the totals by
// calls.
void standings_print(struct text *text, struct document *document);
