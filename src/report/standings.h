// What the comparisons of many cases come to.
#pragma once

#include "results/document.h"

// Adds whole lines: for each contender its geometric mean against the base, and the worst few
// cases. Adds nothing for fewer than two compared cases.
void standings_print(struct text *text, struct document *document);
