// The attributes that make a result random: --attr-dropout and --attr-rounding-mode.
#pragma once

#include <stdint.h>

#include "tensor/tag.h"

// All zero for a case without dropout.
struct dropout {
    int64_t seed;
    int64_t offset; // 0 if the kernel is given none
    float probability;
    int has_mask;   // the kernel writes which elements it has kept
    int is_on_host; // the probability, the seed and the offset are host scalars
    struct tag tag; // of the mask
};

enum rounded { ROUNDED_DST, ROUNDED_DIFF_SRC, ROUNDED_DIFF_WEI, ROUNDED_COUNT };

// All zero for a case that rounds to nearest.
struct rounding {
    int64_t seed;
    int64_t stochastic; // one bit for each enum rounded
};

// Whether the output with this port's name is rounded stochastically.
bool rounding_is_stochastic(const struct rounding *rounding, const char *port);
