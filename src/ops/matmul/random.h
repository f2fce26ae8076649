// Random cases of matmul.
#pragma once

#include "data/dice.h"

void matmul_random_case(struct dice *dice);

// The part of that for wide dice: compressed weights, groups, run-time sizes and any layout.
void matmul_random_wide_case(struct dice *dice);

// Ends a case with its shapes, which have random batches that either factor may broadcast.
void matmul_random_descriptor(struct dice *dice, int rank, int m, int n, int k);
