// A time as text.
#pragma once

#include "base/text.h"

// Adds it with three digits and a unit. `is_aligned` makes all times equally wide.
void duration_print(struct text *text, double ms, bool is_aligned);
