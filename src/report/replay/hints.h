// Where a logged model loses time, and what differs here.
#pragma once

#include "results/document.h"

// Adds whole lines, or nothing unless the results are those of `replay`.
void hints_print(struct text *text, struct document *document);
