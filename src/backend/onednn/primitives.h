// The call that offers each op to oneDNN.
#pragma once

#include "backend/onednn/plan.h"

// Creates the plan's primitive descriptor.
bool primitives_describe(struct plan *plan, const_dnnl_primitive_attr_t attributes,
                         struct outcome *outcome);
