// Attention's backward pass. It reads dst and stats, and is judged on those that it was given.
#pragma once

#include "ops/sdpa/sdpa.h"

// Whether a backward case needs what dnnprobe lacks. If so, it fills the outcome.
bool sdpa_backward_is_unsupported(const struct problem *problem, struct outcome *outcome);

// Whether no query sees more than one key. The scores then have no effect, and no gradient.
static inline bool sdpa_backward_has_one_key(const struct sdpa_geometry *geometry) {
    return geometry->keys == 1 ||
           (geometry->is_causal && geometry->queries + geometry->diagonal <= 1);
}

// The share of an output that is not zero by the shapes alone. 1 in a forward pass.
double sdpa_backward_live_share(const struct problem *problem, const struct signature *signature,
                                const struct argument *output);

// Gives rules to dst, stats and diff_dst. The inputs of the forward pass have theirs.
void sdpa_backward_choose_data(const struct datagen *datagen);

// Adds the references of the three gradients.
bool sdpa_backward_reference(const struct operands *operands, struct references *references);
