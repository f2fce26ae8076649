// What a window that slides over space leaves untouched.
#pragma once

#include "problem/work.h"

// A `trim_work`: leaves out the elements that strides and dilations skip, and the taps and the
// windows that meet only padding.
void window_work_trim(const struct problem *problem, const struct signature *signature,
                      struct work *work);
