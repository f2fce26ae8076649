// What oneDNN does on x86-64, but not on AArch64.
#pragma once

#include "backend/onednn/limits/refusal.h"

bool limits_is_aarch64(const struct device *device);

// Whether the type is a 16-bit float that only a build with the Arm Compute Library would take
// for training, and in a graph.
bool limits_aarch64_needs_acl(struct device *device, enum dtype dtype);

bool limits_aarch64_fits(const struct refusal *refusal);
