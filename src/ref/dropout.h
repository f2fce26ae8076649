// Dropout is judged given its mask. That is the one that the kernel has written, or else the one
// that explains its dst.
#pragma once

#include "ref/references.h"

struct inferred_mask {
    struct tensor kept;
    uint8_t *is_certain; // for each element: no value is right both if it is kept and if dropped
};

// Gives the first output's dropout step its mask, if it has such a step. False if there is no
// memory.
bool dropout_settle(const struct operands *operands, struct references *references);

// `mask` may be NULL.
void dropout_free(struct inferred_mask *mask);
