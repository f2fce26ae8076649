// The kernel that scripts/bench-plugin times, as a plug-in and from a plain loop.
#pragma once

#include <stdint.h>

void plain_gemm(int64_t M, int64_t N, int64_t K, const float *restrict a, const float *restrict b,
                float *restrict c);
