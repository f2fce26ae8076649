// Reads what a window meets of a contraction's right factor: all positions for one tap, or all taps
// for one position. Where that lies is worked out once, and then serves every channel.
#pragma once

#include "base/vector.h"
#include "ref/contraction.h"

// Up to RUN_LENGTH consecutive pairs of a column and a position, or of a depth and a tap. Taps
// need a divisor of 1 along the width.
struct stretch {
    bool is_of_taps;
    int64_t fixed; // the tap, or else the position
    int64_t first, count;
};

struct unfolding {
    struct stretch stretch; // a count of 0 if there is none yet
    int span_count, hole_count;
    // Values that lie evenly apart in the factor. A span may run across holes.
    struct span {
        int32_t at, count;
        int64_t source;
    } spans[RUN_LENGTH];
    int16_t holes[RUN_LENGTH]; // where the window is off the factor; unlisted with a divisor
};

// The stretch's values, with offsets counted from `start`. `unfolding` remembers the last stretch.
void unfolding_load(const struct contraction *contraction, struct stretch stretch, int64_t start,
                    struct unfolding *unfolding, struct line line);
