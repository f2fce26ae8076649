// The parameters of a binary function.
#pragma once

#include "problem/op.h"

struct binary_params {
    enum algorithm algorithm;
};

static inline const struct binary_params *binary_params(const struct problem *problem) {
    return PARAMS_OF(problem, binary_params);
}
