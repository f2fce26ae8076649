// The share of an output that can be other than zero. The shapes leave the rest without any term.
#pragma once

#include "problem/signature.h"

// 0 after an empty sum without a bias, and otherwise 1.
double live_share_of_sums(const struct problem *problem, const struct signature *signature,
                          const struct argument *output);

// Also leaves out what lies between strides or in the padding. If the output `follows_maxima`, each
// window reaches only one of its elements.
double live_share_of_window(const struct problem *problem, const struct signature *signature,
                            const struct argument *output, bool follows_maxima);
