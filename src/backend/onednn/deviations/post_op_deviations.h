// The known bugs of post-ops, and of the element-wise primitives that share their code.
#pragma once

#include "backend/onednn/deviations/suspect.h"

const char *post_op_deviations_find(const struct suspect *suspect);
