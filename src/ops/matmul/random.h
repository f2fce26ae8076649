// Random cases of matmul.
#pragma once

#include "data/dice.h"

void matmul_random_case(struct dice *dice);

// The part of that for wide dice: compressed weights, groups, run-time sizes and any layout.
void matmul_random_wide_case(struct dice *dice);
