// Seeded random cases, as lines of benchdnn arguments. They are well-formed, and most have a
// kernel.
#pragma once

#include <stdint.h>

#include "base/text.h"

// The same seed always gives the same line. `op` may be NULL for any but "graph".
void random_case(uint64_t seed, const char *op, struct text *line);
