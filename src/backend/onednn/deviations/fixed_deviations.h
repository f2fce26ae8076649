// Known bugs that a later version of oneDNN has fixed, but for those of matmul.
#pragma once

#include "backend/onednn/deviations/suspect.h"

const char *fixed_deviations_find(const struct suspect *suspect);
