// What a case asks of a machine at the least: arithmetic, and bytes to move.
#pragma once

#include "roof/peaks.h"
#include "run/result.h"

struct demand {
    double operations;
    unsigned types; // a bit for each math_type in which they may be done
    double read_bytes, written_bytes;
    double rewritten_bytes; // of both: those that are written where they were read
    double cold_bytes;      // of those that are read: flushed from the caches before each call
};

// False if no sound count is known for the case on the result's kernel, or it has nothing to do.
bool demand_count(const struct problem *problem, const struct result *result,
                  struct demand *demand);
