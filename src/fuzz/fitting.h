// Changes a random case so that it has only what a plug-in's kernel claims, and often has that.
#pragma once

#include "backend/plugin/claims.h"
#include "data/dice.h"
#include "fuzz/claimed_values.h"

struct fitting {
    const struct claims *claims;
    const struct claimed_values *values;
    const bool *fixed; // by family: the options that must stay as they are
};

// Gives some of the claimed options a claimed value, which the op alone might seldom draw.
void fitting_add_claimed(const struct fitting *fitting, struct dice *dice, struct problem *problem);

// Replaces the options and layouts that are not claimed. Sizes stay, so it may fail as below.
bool fitting_repair(const struct fitting *fitting, struct dice *dice, struct problem *problem,
                    struct error *error);

// Whether the problem is valid, and the claims cover it.
bool fitting_check(const struct fitting *fitting, const struct problem *problem,
                   struct error *error);

// Whether an entry of a syntax's sizes may grow. The first may be a rank, and a 1 a part that the
// case lacks.
static inline bool fitting_may_resize(int which, int64_t size) {
    return size > (which ? 1 : MAX_RANK);
}

// Rounds sizes up to a multiple, or makes them small: `setup` often declines all others.
void fitting_round_sizes(struct dice *dice, struct problem *problem);
