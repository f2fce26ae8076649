// An entry's `repro`: the arguments that give its result again in a clean shell.
#pragma once

#include "results/entry.h"

// Adds what the case took from the environment to its reproducer, and to those of its fixes.
// `causes` has the lines of the cases that must run before it, which also become `after`.
// If the case's reproducer has changed, it is true and adds the new one to `text`.
bool reproducer_complete(json_t *entry, const struct problem *problem, const struct words *causes,
                         struct text *text);
