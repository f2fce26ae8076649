// The parameters of convolution and deconvolution.
#pragma once

#include "problem/op.h"

enum convolution_algorithm { CONVOLUTION_DIRECT, CONVOLUTION_WINOGRAD, CONVOLUTION_AUTO };

struct conv_params {
    enum convolution_algorithm algorithm;
};

static inline const struct conv_params *conv_params(const struct problem *problem) {
    return PARAMS_OF(problem, conv_params);
}

bool conv_from_node(struct node_problem *work, struct error *error);
