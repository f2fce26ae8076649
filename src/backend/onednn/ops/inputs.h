// What the adapters of concat and sum share. Their inputs are the first arguments, and dst follows.
#pragma once

#include "backend/onednn/ops/adapter.h"

// NULL if dst is left wholly to the library.
const_dnnl_memory_desc_t inputs_dst_descriptor(const struct plan *plan);

int inputs_argument_id(const struct argument *argument);

// The rules that hold for every kernel.
bool inputs_are_valid(const struct refusal *refusal);

// The rules of a reorder from an input to `dtype` in dst's layout.
bool inputs_reorder_fits(const struct refusal *refusal, const struct argument *input,
                         enum dtype dtype);
