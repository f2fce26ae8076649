// The known bugs of reduction, sum, shuffle, prelu and resampling.
#pragma once

#include "backend/onednn/deviations/suspect.h"

// The name of the entry in docs/deviations.md that the failure matches, or NULL.
const char *small_op_deviations_find(const struct suspect *suspect);
