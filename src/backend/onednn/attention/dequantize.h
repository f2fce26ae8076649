// Quantised keys and values, as DynamicDequantize takes them.
#pragma once

#include "backend/onednn/attention/pattern.h"

struct stored_ports {
    const char *stored, *scale, *zero_point;
};

// Of the key or the value.
const struct stored_ports *dequantize_ports(enum sdpa_tensor tensor);

// The op's qtype for these scales, which may be NULL.
enum granularity { PER_TENSOR, PER_CHANNEL, PER_GROUP, INEXPRESSIBLE };
enum granularity dequantize_granularity(const struct argument *stored,
                                        const struct argument *scale);

// False, with a skip, if that op has no form for the tensor's type, scales or zero points.
bool dequantize_is_possible(const struct pattern *pattern, enum sdpa_tensor tensor,
                            struct outcome *outcome);

// The key or the value in the type of the query.
int dequantize_add(struct pattern *pattern, enum sdpa_tensor tensor);
