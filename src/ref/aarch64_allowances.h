// The functions that oneDNN's kernels for AArch64 compute less exactly than those for x86-64.
#pragma once

#include <stdbool.h>

#include "ref/function.h"

// Says whether this process judges those kernels. Until then, it does if it runs on AArch64.
void aarch64_allowances_apply(bool apply);

bool aarch64_has_allowance(const struct function *function);

// As function_allowance, but 0 where the common allowance holds.
double aarch64_allowance(const struct function *function, double x, double f);

// Whether the function may turn a NaN into a number, although it passes one on elsewhere.
bool aarch64_may_lose_nan(const struct function *function);
