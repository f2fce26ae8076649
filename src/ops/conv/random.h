// Random cases of convolution, deconvolution and inner product.
#pragma once

#include "data/dice.h"

void conv_random_case(struct dice *dice);
void conv_random_gradient(struct dice *dice);
void deconv_random_case(struct dice *dice);
void ip_random_case(struct dice *dice);
