// The fast path of a copy, or of one operation on each element: what IEEE arithmetic in f32 gives.
// That lies in the output's interval, so a kernel that gives the same is right.
#pragma once

#include "ref/reference.h"

struct prediction {
    const float *values; // before they are converted to dst's type
    bool is_exact;       // or else some are rounded, once
    LINE_ALIGNED float room[RUN_LENGTH];
};

// Whether the epilogue, after a core that only reads `source`, is at most one such operation.
bool prediction_is_possible(const struct epilogue *epilogue, const struct tensor *source);

// False if the inputs of an operation are not finite. `is_exact` is never set for an f32 dst.
bool prediction_make(const struct epilogue *epilogue, const struct tensor *source, int64_t start,
                     int64_t count, struct prediction *prediction);
