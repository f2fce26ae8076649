// References in which each output comes from the same place of each input.
#pragma once

#include "ref/reference.h"

// Reorder, eltwise and binary: (src - zero point) * scale, then the problem's algorithm if it has
// one, then its attributes. False if there is no memory.
bool elementwise_build(const struct operands *operands, struct reference *reference);

// The gradient of an eltwise function.
bool elementwise_build_gradient(const struct operands *operands, struct reference *reference);
