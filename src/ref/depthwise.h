// The reference for a convolution with a depthwise post-op.
#pragma once

#include "ref/product.h"

// `first` describes the convolution itself, whose output is the intermediate tensor. False if there
// is no memory.
bool depthwise_build(const struct product *first, const struct operands *operands,
                     struct reference *reference);
