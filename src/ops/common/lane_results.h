// Hands a fast path's results for several planes to its sink.
#pragma once

#include "ref/reference.h"
#include "tensor/lanes.h"

// `values` and `errors` hold the positions from `first` up to `end`.
void lane_results_pass(struct planes planes, int64_t first, int64_t end, const struct lanes *values,
                       const struct lanes *errors, core_sink *sink, void *context);
