// Rules that the ops with few attributes share: reduction, resampling, shuffle, prelu, sum and
// concat.
#pragma once

#include "backend/onednn/limits/refusal.h"

// The first argument cannot leave its layout to the library.
bool limits_has_source_layout(const struct refusal *refusal);

bool limits_has_no_post_ops(const struct refusal *refusal);

// There is no prelu, and a sum has no zero point and reads dst in its own type.
bool limits_post_ops_are_plain(const struct refusal *refusal);

// The types that reduction, resampling, shuffle and prelu take on a CPU.
bool limits_small_op_fits_cpu(const struct refusal *refusal);

// The types and the rank that reduction and shuffle take on a GPU.
bool limits_small_op_fits_gpu(const struct refusal *refusal);
