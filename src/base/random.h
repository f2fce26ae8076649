// Counter-based random numbers: a value depends on its key and index alone, so data is the same
// in any order and on any number of threads.
#pragma once

#include <stdint.h>

// A key for the stream called `name` under `parent` (the SplitMix64 finaliser).
static inline uint64_t random_key(uint64_t parent, uint64_t name) {
    uint64_t x = parent * 0xD1342543DE82EF95U + (name + 1) * 0x9E3779B97F4A7C15U;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return x ^ x >> 31;
}

// 32 bits, from 32-bit arithmetic so that loops over `index` vectorise well.
static inline uint32_t random_bits(uint64_t key, uint32_t index) {
    uint32_t x = (index + (uint32_t)key) * 0x9E3779B1U;
    x = ((x ^ x >> 16) + (uint32_t)(key >> 32)) * 0x85EBCA6BU;
    x = (x ^ x >> 13) * 0xC2B2AE35U;
    return x ^ x >> 16;
}

// A whole number from 0 to `count` - 1.
static inline int64_t random_below(uint64_t key, uint64_t index, int64_t count) {
    return (int64_t)(random_key(key, index) % (uint64_t)count);
}

// A number from 0 up to 1, with the 24 bits of an f32.
static inline double random_fraction(uint64_t key, int64_t index) {
    return (random_bits(key, (uint32_t)index) >> 8) * 0x1p-24;
}
