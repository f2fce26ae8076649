// Zero points, and u8 in libraries that have only s8. With x and w the stored values, each lowered
// by 128 if it is u8, and sums over the taps inside the image,
//
//     sum((x - zx) (w - zw)) = sum(x w) - zw sum(x) - zx sum(w - zw)
//
// The library gives the first term. The weights' sums are made once, and src's on every call.
#pragma once

#include "backend/cuda/geometry.h"

// One of the last two terms, over the outputs' axes.
struct term {
    struct array sums;
    struct array zero_point; // its slot is SLOT_NONE if there is only the shift
    int32_t shift;
    struct interior interiors[MAX_RANK];
    unsigned pinned; // the axes along which places share sums
};

// Adds the launches that make the sums, and their scratch memory, to the plan.
bool compensation_add(struct plan *plan, struct term terms[SIDES], int *count,
                      struct outcome *outcome);
