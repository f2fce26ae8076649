// The known bugs that ordinary data on ordinary buffers does not show: those at extreme values, and
// reads outside a buffer.
#pragma once

#include "backend/onednn/deviations/suspect.h"

// The name of the entry in docs/deviations.md that the failure matches, or NULL.
const char *edge_deviations_find(const struct suspect *suspect);
