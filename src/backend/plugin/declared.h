// What a kernel's `.arithmetic` means for the check of one case.
#pragma once

#include "backend/backend.h"

// Fills the members of `kernel` that are about its arithmetic.
void declared_describe(const struct declaration *declared, const struct problem *problem,
                       const struct signature *signature, struct kernel *kernel);
