// The binary exponent of a normal number, from its bits, so that loops with it can be vectorised.
#pragma once

#include <stdint.h>
#include <string.h>

// As logb.
static inline double exponent_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (int32_t)(bits >> 52 & 0x7FF) - 1023;
}

// The power of two at or below the magnitude.
static inline double octave_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    bits &= UINT64_C(0x7FF) << 52;
    memcpy(&value, &bits, sizeof value);
    return value;
}
