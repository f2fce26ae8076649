// The time of a model's pass, for each count of tokens and each contender.
#pragma once

#include "results/document.h"

// Sets the head's `model_times` from the entries that have a `model`.
void model_times_conclude(struct document *document);
