// The known bugs in which the stride of a dimension of size 1 matters.
#pragma once

#include "backend/onednn/deviations/suspect.h"

// The name of the entry in docs/deviations.md that the failure matches, or NULL.
const char *unit_axis_deviations_find(const struct suspect *suspect);
