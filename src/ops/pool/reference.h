// The reference for pooling, forward and backward.
#pragma once

#include "ref/propagation.h"

bool pooling_build(const struct operands *operands, struct references *references);
bool pooling_propagate(const struct propagation *propagation);
