// The known bugs of softmax and lnorm.
#pragma once

#include "backend/onednn/deviations/suspect.h"

// The name of the entry in docs/deviations.md that the failure matches, or NULL.
const char *normalization_deviations_find(const struct suspect *suspect);
