// References in which each output comes from the same place of each input.
#pragma once

#include "ref/reference.h"

// Reorder, eltwise and binary: (src - zero point) * scale, then `function` unless that is NULL,
// then the attributes. False if there is no memory.
bool elementwise_build(const struct operands *operands, const struct function *function,
                       struct reference *reference);

// The gradient of an eltwise function.
bool elementwise_build_gradient(const struct operands *operands, const struct function *function,
                                struct reference *reference);
