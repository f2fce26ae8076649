// The limits on groups of scales and zero points in matmul.
#pragma once

#include "backend/onednn/limits/refusal.h"

bool matmul_groups_fit(const struct refusal *refusal);

// For groups that span both axes of a matrix.
bool matmul_groups_cpu_blocks_fit(const struct refusal *refusal);
