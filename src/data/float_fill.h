// The fast path of generation, for the rules that large tensors have. It works in f32, and gives
// the same bits as the general code.
#pragma once

#include "data/fill.h"
#include "tensor/broadcast.h"

enum float_fill { FLOAT_FILL_NONE, FLOAT_FILL_OCTAVES, FLOAT_FILL_STEPS };

enum float_fill float_fill_choose(const struct fill_rule *rule, enum dtype dtype);

// Writes up to RUN_LENGTH elements. `centers` is the rule's, over the tensor.
void float_fill_run(enum float_fill kind, struct tensor *tensor, const struct fill_rule *rule,
                    const struct broadcast *centers, int64_t start, int count);
