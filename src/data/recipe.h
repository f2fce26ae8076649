// Chooses test data that exposes bugs: a fill rule for each input of a problem.
#pragma once

#include "data/datagen.h"

// The recipe must be zeroed, or made before. Release it with recipe_free.
void recipe_make(const struct problem *problem, const struct signature *signature,
                 struct arithmetic arithmetic, enum pass pass, struct recipe *recipe);

// Fills every input but those marked in `given`, which may be NULL.
void recipe_fill(const struct recipe *recipe, const struct signature *signature, const bool *given,
                 struct tensor *tensors);

void recipe_free(struct recipe *recipe);
