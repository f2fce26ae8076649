// Moving elements between dnnprobe's tensors and a kernel's layout. No value changes on the way.
#pragma once

#include <stdint.h>

#include "tensor/layout.h"
#include "tensor/tensor.h"

// Writes the elements and nothing else. The tensor's type must be as wide as the layout's.
void pack_tensor(const struct tensor *tensor, const struct layout *layout, void *buffer);

// Reads the elements.
void pack_extract(const void *buffer, const struct layout *layout, struct tensor *tensor);
