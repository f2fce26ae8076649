// PReLU: a leaky relu whose slopes are a tensor of weights, and its two gradients.
#pragma once

#include "problem/op.h"

enum prelu_mistake {
    PRELU_TAKES_MAXIMUM = 1,
    PRELU_SHARES_FIRST_SLOPE,
    PRELU_ZERO_IS_POSITIVE,
    PRELU_SUMS_POSITIVE_TOO,
    PRELU_LOSES_LAST,
};

bool prelu_reference(const struct operands *operands, struct references *references);
bool prelu_propagate(const struct propagation *propagation);
