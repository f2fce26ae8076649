// Known bugs of matmul, and so of attention, that a later version of oneDNN has fixed.
#pragma once

#include "backend/onednn/deviations/suspect.h"

const char *fixed_matmul_deviations_find(const struct suspect *suspect);
