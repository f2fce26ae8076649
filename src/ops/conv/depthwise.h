// The reference and the test data for a convolution with a depthwise post-op.
#pragma once

#include "data/datagen.h"
#include "ref/product.h"

// `first` describes the convolution itself, whose output is the intermediate tensor. False if there
// is no memory.
bool depthwise_build(const struct product *first, const struct operands *operands,
                     struct reference *reference);

// Sets the inputs of the second stage, which gets values whose root mean square is `deviation`.
void depthwise_choose_data(const struct datagen *datagen, double deviation);
