// What the adapters of convolution and deconvolution share.
#pragma once

#include "backend/onednn/ops/adapter.h"

dnnl_status_t convolution_describe(struct plan *plan, const_dnnl_primitive_attr_t attributes);

// The rule for the algorithm on a CPU.
bool convolution_is_direct(const struct refusal *refusal);
