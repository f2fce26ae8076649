// Generates the elements of a tensor whose rule gives each a constant or a random value.
#pragma once

#include "base/random.h"
#include "data/fill.h"

enum generation_stream {
    STREAM_VALUE,
    STREAM_SIDE,
    STREAM_THINNING,
    STREAM_EXTREMES,
    STREAM_LOW_BITS,
    STREAM_NON_FINITE,
    STREAM_OCTAVE
};

// The key of a stream of random numbers, for the elements from `start` on.
static inline uint64_t generation_key(const struct fill_rule *rule, enum generation_stream stream,
                                      int64_t start) {
    return random_key(random_key(rule->key, stream), (uint64_t)start >> 32);
}

void generation_fill(struct tensor *tensor, const struct fill_rule *rule);
