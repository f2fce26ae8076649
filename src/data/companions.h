// The data of the tensors that problem/companions.h adds: seeds, sums of src, and the parts of
// sparse tensors.
#pragma once

#include "data/datagen.h"

// Whether the case's results are random, so that they are also judged by statistics.
static inline bool companions_have_draws(const struct problem *problem) {
    return problem->dropout.probability > 0 || problem->rounding.stochastic;
}

// Amends the rules that the op has chosen, and gives the main pass the rounds that statistics need.
void companions_choose_data(const struct datagen *datagen);

// Thins out sparse tensors and sets the seeds, once all rules have been followed. `given` is as for
// recipe_fill.
void companions_fill(const struct recipe *recipe, const struct signature *signature,
                     const bool *given, struct tensor *tensors);

// Computes the input at `place` if it follows from another one. That fails if the user's tensors do
// not fit together.
bool companions_derive(const struct signature *signature, int place, bool is_given,
                       struct tensor *tensors, struct error *error);
