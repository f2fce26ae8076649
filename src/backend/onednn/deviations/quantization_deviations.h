// The known bugs of matmul's and reorder's scales, zero points and 4-bit types.
#pragma once

#include "backend/onednn/deviations/suspect.h"

const char *quantization_deviations_find(const struct suspect *suspect);
