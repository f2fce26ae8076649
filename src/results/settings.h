// The settings that change a case's time but not its id. Threads and ISA have keys of their own.
#pragma once

#include <jansson.h>

#include "base/text.h"
#include "problem/problem.h"

// Sets the entry's `settings`: the mode, and the others unless they have their defaults.
void settings_store(json_t *entry, const struct problem *problem);

// Adds them as options. An entry without `settings` has them in its reproducer.
void settings_print(struct text *text, const json_t *entry);

// Adds the environment's variables that change how OpenMP's threads wait and where they run.
void settings_print_openmp(struct text *text);
