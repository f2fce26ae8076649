// Seeded random cases, as lines of benchdnn arguments. They are well-formed, and most have a
// kernel.
#pragma once

#include <stdint.h>

#include "base/text.h"

// The same seed always gives the same line. With NULL for `op`, it is one of the first
// release's primitives.
void random_case(uint64_t seed, const char *op, struct text *line);
