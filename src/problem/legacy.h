// Attributes of oneDNN 1 and 2 in the terms of oneDNN 3. Old logs and old commands both have them.
#pragma once

#include "problem/op.h"

// Adds one post-op as it is spelled today, and says whether that is another spelling. Some names
// have kept their spelling but changed their meaning: `is_old` says that the old one is meant.
bool legacy_post_op(struct text *text, const char *post_op, bool is_old);

// The tensor whose scale comes closest to an output scale: the weights, or src if there are none.
const char *legacy_scaled_tensor(const struct op *op);
