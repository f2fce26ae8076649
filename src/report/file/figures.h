// A case's figures in words, for the reports that have no column for each.
#pragma once

#include "results/entry.h"

// Adds whole lines: the precision, the share of the roof, the accuracy and the history.
void figures_print(struct text *text, const json_t *entry);

// Whether the accuracy says something of a model. That of a kernel's own arithmetic on generated
// data does not, and no table shows it.
bool figures_has_telling_accuracy(const json_t *entry);
