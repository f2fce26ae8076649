// Known bugs of the kernels that oneDNN has only for AArch64.
#pragma once

#include "backend/onednn/deviations/suspect.h"

// Whether such a kernel failed. No entry for x86-64 then fits, even where the names are alike.
bool aarch64_deviations_own_kernel(const struct symptoms *symptoms);

const char *aarch64_deviations_find(const struct suspect *suspect);
