// The `propagate` of the ops whose references ref/elementwise.h builds.
#pragma once

#include "ref/propagation.h"

bool propagate_reorder(const struct propagation *propagation);
bool propagate_binary(const struct propagation *propagation);

// For an eltwise function or its gradient.
void propagation_function(const struct propagation *propagation, const struct function *function);
