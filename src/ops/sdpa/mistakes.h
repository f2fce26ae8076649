// The mistakes of attention kernels that the reference can make on purpose.
#pragma once

#include "problem/op.h"

extern const struct mistake sdpa_mistakes[];
