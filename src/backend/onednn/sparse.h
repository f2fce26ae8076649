// Sparse tensors: their descriptors, and memories of several buffers.
#pragma once

#include "backend/onednn/plan.h"

// Makes the descriptor of an argument with an encoding.
bool sparse_describe(struct plan *plan, int place, struct outcome *outcome);

static inline bool sparse_binds(const struct argument *argument) {
    return argument->encoding.kind || argument_is(argument, PORT_SPARSE_PART);
}

// The back end's `bind` for such an argument. The parts of a tensor must come in their order. The
// library holds packed weights itself, and `import` fills them.
bool sparse_bind(struct plan *plan, int place, void *memory, struct outcome *outcome);
