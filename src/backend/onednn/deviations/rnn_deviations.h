// The known bugs of RNNs.
#pragma once

#include "backend/onednn/deviations/suspect.h"

// The name of the entry in docs/deviations.md that the failure matches, or NULL.
const char *rnn_deviations_find(const struct suspect *suspect);
