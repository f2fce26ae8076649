// The mistakes that have too many forms to list: any diagonal of a causal mask, any scale, and any
// mixing up of heads. The form is the one that comes nearest to a few of the kernel's results.
#pragma once

#include "ops/sdpa/forward.h"

// Does nothing unless the attention has such a mistake. `table` has room for a number for each head
// and for each query, and must last as long as `forward`.
void fit_mistake(struct forward *forward, const struct tensor *dst, int64_t *table);
