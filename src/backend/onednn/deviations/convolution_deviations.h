// The known bugs of convolutions and deconvolutions with unusual types, strides or sizes.
#pragma once

#include "backend/onednn/deviations/suspect.h"

const char *convolution_deviations_find(const struct suspect *suspect);
