// The references of the outputs that tell how the first one was made: dropout's mask, the scales
// that a kernel computes for dst, and compensation. docs/attributes.md states what is demanded.
#pragma once

#include "ref/references.h"

// Adds them, once the first output has its reference. False if there is no memory.
bool side_outputs_build(const struct operands *operands, struct references *references);
