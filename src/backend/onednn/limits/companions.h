// What oneDNN refuses of dropout, stochastic rounding, computed scales, precomputed reductions,
// sparse encodings and compensation, whatever the op.
#pragma once

#include "backend/onednn/limits/refusal.h"

bool limits_companions_fit(const struct refusal *refusal);
