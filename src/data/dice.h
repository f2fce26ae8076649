// Seeded choices, from which an op writes a random case.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

struct dice {
    uint64_t key;
    uint64_t throws;   // how many numbers have been drawn
    struct text *line; // the case, as arguments
    // For `fuzz`: the rarer choices are open too. Without it, a key's case never changes.
    bool is_wide;
};

// A whole number from 0 to `count` - 1.
int dice_below(struct dice *dice, int count);
bool dice_one_in(struct dice *dice, int count);

// As dice_one_in for wide dice. Others draw no number, and give false.
bool dice_wide_one_in(struct dice *dice, int count);

// One of the space-separated words, in a buffer that lasts for the next few picks. Only wide dice
// pick those after a lone "|".
const char *dice_pick(struct dice *dice, const char *words);

// A size up to about `most` that is often small, or near a multiple of a vector's length.
int dice_size(struct dice *dice, int most);
