// Quantised keys and values, as DynamicDequantize takes them.
#pragma once

#include "backend/onednn/attention/pattern.h"

// False, with a skip, if that op has no form for the tensor's type, scales or zero points.
bool dequantize_is_possible(const struct pattern *pattern, enum sdpa_tensor tensor,
                            struct outcome *outcome);

// The key or the value in the type of the query.
int dequantize_add(struct pattern *pattern, enum sdpa_tensor tensor);
