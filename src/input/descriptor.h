// The liberties that benchdnn lets a descriptor take, which no op's own syntax needs to know.
#pragma once

#include "base/text.h"

// Both add the descriptor as an op reads it to `plain`, and what the user should know to `note`.
// They add nothing, and are false, where the descriptor needs no change.

// For keys and numbers: a key that is given again takes its last value, and a number may have a
// '+'.
bool descriptor_settle_keys(const char *descriptor, struct text *plain, struct text *note);

// For lists of sizes: the first list decides the rank. A shorter one is completed with ones at its
// end, and a longer one is cut if `may_cut` is set.
bool descriptor_fit_ranks(const char *descriptor, bool may_cut, struct text *plain,
                          struct text *note);
