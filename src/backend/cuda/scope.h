// What the CUDA back end does not do, whatever NVIDIA's libraries could.
#pragma once

#include "backend/cuda/plan.h"

// The core that runs the problem. If there is none, the outcome is a skip that says why.
const struct core *scope_find_core(const struct problem *problem, const struct signature *signature,
                                   struct outcome *outcome);
