// Descriptors such as 8x64x256:1x256x32, and the shape of dst that follows from one.
#pragma once

#include "problem/syntax.h"

extern const struct syntax matmul_syntax;

bool matmul_find_dst_shape(const struct problem *problem, struct shape *dst, struct error *error);

// The same for a problem that is known to be valid.
struct shape matmul_dst_shape(const struct problem *problem);
