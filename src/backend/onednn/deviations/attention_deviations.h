// The known bugs that attention meets: those of its kernels, and those of the primitives inside.
#pragma once

#include "backend/onednn/deviations/suspect.h"

const char *attention_deviations_find(const struct suspect *suspect);
