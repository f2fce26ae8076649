// The known bugs that come with the options of docs/attributes.md, and with SOFTMAX_INF_AS_ZERO.
#pragma once

#include "backend/onednn/deviations/suspect.h"

// The name of the entry in docs/deviations.md that the failure matches, or NULL.
const char *attribute_deviations_find(const struct suspect *suspect);
