// The parameters of pooling.
#pragma once

#include "problem/op.h"

enum pooling_algorithm { POOLING_MAX, POOLING_AVERAGE, POOLING_AVERAGE_WITH_PADDING };

struct pool_params {
    enum pooling_algorithm algorithm;
};

static inline const struct pool_params *pool_params(const struct problem *problem) {
    return PARAMS_OF(problem, pool_params);
}
