// The end of `compare`'s output: geometric means and verdicts over all cases.
#pragma once

#include "results/document.h"

// Adds whole lines: for each variant its geometric mean against the base, and the worst few
// cases, if at least two were compared.
void compare_summary_print(struct text *text, struct document *document);

// Adds a sentence for each total that is weighted by calls.
void compare_summary_print_totals(struct text *text, const json_t *head);
