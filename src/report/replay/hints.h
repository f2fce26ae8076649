// The findings on a log: what went wrong in it, where its model loses time, and what differs here.
#pragma once

#include "results/document.h"

// Sets the head's `findings`, once all entries are there. Commands other than `replay` get only
// those on calls that never ran and on oneDNN's refusals.
void hints_conclude(struct document *document);

// Adds them as whole lines.
void hints_print(struct text *text, const json_t *head);
