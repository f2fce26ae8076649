// Chooses test data that exposes bugs: a fill rule for each input of a problem.
#pragma once

#include "backend/backend.h"
#include "check/fill.h"

// A case is checked with up to three sets of data.
enum pass {
    PASS_MAIN,     // whole mantissas and whole ranges
    PASS_MIRRORED, // opposite signs, to show what relu or saturation hid; inputs on which functions
                   // bend
    PASS_EXACT,    // small whole numbers and powers of two, on which f32 arithmetic has no error
    PASS_COUNT
};

struct recipe {
    struct fill_rule rules[MAX_ARGUMENTS];
    bool misses_curve; // the data is too wide for a post-op's curved part
    bool misses_terms; // rounding or thinning could hide a lost term
};

void recipe_make(const struct problem *problem, const struct signature *signature,
                 struct arithmetic arithmetic, enum pass pass, struct recipe *recipe);

// Fills every input but those marked in `given`, which may be NULL.
void recipe_fill(const struct recipe *recipe, const struct signature *signature, const bool *given,
                 struct tensor *tensors);
