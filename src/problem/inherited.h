// Settings that a case leaves to its surroundings: environment variables and the CPU affinity.
#pragma once

#include "problem/problem.h"

// Writes them into the problem, so that its line runs the same way in a clean shell. `threads` is
// how many the library had. False if there are none. The problem's id does not change.
bool inherited_spell_out(struct problem *problem, int threads);
