// Generates the elements of a tensor whose rule gives each a constant or a random value.
#pragma once

#include <math.h>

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

// Of an element's 32 random bits, the low 8 say on which side of the center it is, and the rest how
// far.
enum { SIDE_BITS = 8, SIDE_MASK = 0xFF };

// Those words, for `count` elements from `start` on.
void generation_draw(const struct fill_rule *rule, int64_t start, int count, uint32_t *words);

// Whether an element's word alone gives its side and its size, as the fast paths assume.
static inline bool generation_is_by_words(const struct fill_rule *rule, enum dtype dtype) {
    return !rule->spread && dtype != DTYPE_F64 && rule->above >= 0 && rule->below >= 0 &&
           rule->above + rule->below != 0;
}

// How many of the 256 sides are upward.
static inline uint32_t generation_upward_sides(const struct fill_rule *rule) {
    return (uint32_t)ceil(rule->above / (rule->above + rule->below) * 256 - 0.5);
}

void generation_fill(struct tensor *tensor, const struct fill_rule *rule);
