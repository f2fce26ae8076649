// A case's accuracy on the console. A figure from plain test data is left to the JSON.
#pragma once

#include <jansson.h>

#include "base/text.h"

// One line, for a console that has no columns for it.
void accuracy_text_print_line(struct text *text, const json_t *entry);

// For a table of contenders. `*` marks a figure of generated data.
void accuracy_text_print_cells(struct text *sqnr, struct text *max_error, const json_t *entry);

// The lines below such a table: what the figures are of, and which precisions did not fit.
void accuracy_text_print_footnotes(struct text *text, const json_t *group);
