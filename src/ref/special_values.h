// What IEEE arithmetic promises where an interval says nothing or too little: for infinities, NaNs,
// zeros of either sign and subnormal numbers. docs/checking.md has the rules.
#pragma once

#include "ref/reference.h"

// Narrows what is allowed of one output, whose core gave `core` within `error`.
void special_values_narrow(const struct reference *reference, int64_t index, double core,
                           double error, struct allowed_range *allowed);
