// Random values for the options that mean the same to every op that takes them, so that no op has
// to draw them itself: strides, the scratchpad, math modes and the flows of frameworks.
#pragma once

#include "data/dice.h"
#include "problem/op.h"

// The problem must be valid, and may not be afterwards.
void shared_options_draw(struct dice *dice, struct problem *problem);
