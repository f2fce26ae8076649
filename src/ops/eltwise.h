// The parameters of an element-wise function.
#pragma once

#include "problem/op.h"

struct eltwise_params {
    enum algorithm algorithm;
    float alpha, beta;
};

static inline const struct eltwise_params *eltwise_params(const struct problem *problem) {
    return PARAMS_OF(problem, eltwise_params);
}
