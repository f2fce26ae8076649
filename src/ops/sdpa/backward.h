// What training adds to attention: the statistics of a forward pass, and the backward pass.
#pragma once

#include "problem/op.h"

// Whether a case in another direction than FWD_I needs what dnnprobe lacks. If so, it fills the
// outcome.
bool sdpa_backward_is_unsupported(const struct problem *problem, struct outcome *outcome);

// Gives rules to dst, stats and diff_dst. The inputs of the forward pass have theirs.
void sdpa_backward_choose_data(const struct datagen *datagen);

// Adds the reference of stats in a forward pass, after that of dst, or those of the gradients.
bool sdpa_backward_reference(const struct operands *operands, struct references *references);
