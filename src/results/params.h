// An entry's `params`: its problem as fields, so that no reader has to take the id apart.
#pragma once

#include <jansson.h>

#include "problem/problem.h"

// Sets the descriptor's sizes, each tensor's type and tag, the direction, the op's own options, and
// whichever other options are not at their defaults. A driver that dnnprobe lacks gets none.
void params_store(json_t *entry, const struct problem *problem);

// Gives an entry that an earlier release has stored the `params` of its reproducer.
void params_restore(json_t *entry);
