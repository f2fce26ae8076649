// The reference for pooling, forward and backward.
#pragma once

#include "ref/references.h"

bool pooling_build(const struct operands *operands, struct references *references);
