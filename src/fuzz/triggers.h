// What a failure needs, in coarse words. The options that are left in a shrunk case are those that
// its bug needs, so two shrunk cases with the same words very likely show one bug.
#pragma once

#include "base/words.h"
#include "run/result.h"

// Release it with triggers_free.
struct triggers {
    char site[160];     // the op, the direction, and the kernel without its instruction set
    struct words needs; // such as "compressed-weights", "src_scale" and "layout"
};

void triggers_find(struct triggers *triggers, const struct problem *problem,
                   const struct result *result);

// Whether a case with the needs of `all` has each of those in `part`.
bool triggers_contain(const struct triggers *all, const struct triggers *part);

void triggers_free(struct triggers *triggers);
