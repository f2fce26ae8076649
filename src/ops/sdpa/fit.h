// The mistakes that have too many forms to list: any end of the keys that a query sees, any scale,
// and any mixing up of heads. The form is the one that comes nearest to the kernel's results.
#pragma once

#include "ops/sdpa/forward.h"

// Does nothing unless the attention has such a mistake. Returns NULL, or a table that `forward` now
// refers to and that the caller frees.
int64_t *fit_mistake(struct forward *forward, const struct tensor *dst);
