// The parts of random cases that have the tensors of problem/companions.h. Only wide dice draw
// them.
#pragma once

#include "data/dice.h"

// Each adds its attribute now and then.
void random_dropout(struct dice *dice);
void random_rounding(struct dice *dice);

// A whole matmul that is sparse, has precomputed reductions, or computes dst's scales.
void random_special_matmul(struct dice *dice);

// A whole reorder to weights with compensation.
void random_compensated_reorder(struct dice *dice);
