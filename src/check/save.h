// --save-failed: writes a failing case's tensors in the form that --data reads.
#pragma once

#include "check/check_result.h"
#include "check/trial.h"

// Writes the inputs, the reference's outputs, the kernel's outputs as NAME.got.npy, and the
// reproducer as `args`. The result says where, or why not.
void save_trial(const struct trial *trial, struct check_result *check);
