// How large an op's results should be, so that its post-ops and its output type are exercised.
#pragma once

#include "problem/signature.h"

// The typical magnitude of a generated scale or multiplier that is free to be anything.
#define TYPICAL_FACTOR 1.1
// The same for an integer multiplier, which is from 1 to 3.
#define TYPICAL_INTEGER_FACTOR 2.2

struct target {
    double deviation; // of the values that enter the post-ops
    double most;      // the largest deviation that the post-ops and dst can take
};

// The post-ops from `first` up to a depthwise one or the end, and the tensor that they lead to.
struct target_stage {
    int first;
    enum dtype dtype;
    enum quantized quantized;
};

// With `curved`, functions such as gelu get inputs on which they bend. Otherwise covering the
// output's range comes first.
struct target target_before_post_ops(const struct problem *problem, struct target_stage stage,
                                     bool curved);

// The same across one post-op.
struct target target_before(const struct post_op *post_op, struct target after, bool curved);

// The deviation after a post-op whose input has `deviation`.
double target_after(const struct post_op *post_op, double deviation);
