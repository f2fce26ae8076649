// The reference for pooling, forward and backward.
#pragma once

#include "ref/reference.h"

bool pooling_build(const struct operands *operands, enum role output, struct reference *reference);
