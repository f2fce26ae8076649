// A problem's attributes, as oneDNN's.
#pragma once

#include "backend/onednn/plan.h"

// Needs the plan's descriptors. The caller destroys *attributes if it is set, even on failure.
bool attributes_create(const struct plan *plan, dnnl_primitive_attr_t *attributes,
                       struct outcome *outcome);

dnnl_alg_kind_t attributes_algorithm(enum algorithm algorithm);
