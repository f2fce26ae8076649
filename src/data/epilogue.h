// Test data for what follows an op's own result: the bias, post-ops, and dst's scale and zero
// point.
#pragma once

#include "data/datagen.h"

// Sets the bias and the operands of the post-ops up to a depthwise one, for a result whose root
// mean square is `deviation`. Returns that of the values which come out.
double datagen_epilogue(const struct datagen *datagen, double deviation);

// The same for the post-ops from `first` on, without the bias and dst.
double datagen_post_ops(const struct datagen *datagen, int first, double deviation);
