// Finding, reading and writing elements. Values travel as their bits in the low end of a word.
#pragma once

#include <math.h>
#include <string.h>

#include "backend/cuda/kernels/jobs.h"

// `most_axes` is a constant, so that the places past it are known zeros and cost nothing.
KERNEL_CODE void locate(const struct space *space, int most_axes, uint32_t thread,
                        uint32_t at[SPACE_RANK]) {
    UNROLLED for (int axis = 0; axis < SPACE_RANK; axis++) {
        uint32_t rest = 0;
        if (axis + 1 < most_axes && axis + 1 < space->rank)
            rest = ((uint32_t)((uint64_t)thread * space->axes[axis].multiplier >> 32) + thread) >>
                   space->axes[axis].shift;
        at[axis] = thread - rest * space->axes[axis].size;
        thread = rest;
    }
}

KERNEL_CODE uint32_t offset_of(const struct view *view, const uint32_t at[SPACE_RANK]) {
    uint32_t offset = 0;
    UNROLLED for (int axis = 0; axis < SPACE_RANK; axis++) offset += at[axis] * view->strides[axis];
    return offset;
}

KERNEL_CODE float float_of(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

KERNEL_CODE uint32_t bits_of(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// The fields of an f16, moved to their places in an f32, are its value over 2^112.
KERNEL_CODE float decode_f16(uint32_t bits) {
    const uint32_t fields = (bits & 0x7FFF) << 13;
    const uint32_t magnitude =
        fields >= 0x0F800000 ? fields | 0x7F800000 : bits_of(float_of(fields) * 0x1p112F);
    return float_of(magnitude | (bits & 0x8000) << 16);
}

KERNEL_CODE uint32_t encode_f16(float value) {
    const uint32_t sign = bits_of(value) >> 16 & 0x8000;
    const uint32_t magnitude = bits_of(value) & 0x7FFFFFFF;
    if (magnitude >= 0x47800000)
        return sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00);
    // The last place of one half is that of a denormal f16.
    if (magnitude < 0x38800000)
        return sign | (bits_of(float_of(magnitude) + 0.5F) - 0x3F000000);
    return sign | (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
}

KERNEL_CODE uint32_t encode_bf16(float value) {
    const uint32_t bits = bits_of(value);
    return (bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

// Saturates, and rounds to nearest with ties to even.
KERNEL_CODE uint32_t encode_integer(float value, float lowest, float highest) {
    return (uint32_t)(int32_t)rintf(fminf(fmaxf(value, lowest), highest));
}

// The same for a byte, without a GPU's slow conversions: the last place of 1.5 * 2^23 is 1.
KERNEL_CODE uint32_t encode_byte(float value, float lowest, float highest) {
    return bits_of(fminf(fmaxf(value, lowest), highest) + 0x1.8p23F) & 0xFF;
}

KERNEL_CODE uint32_t encode(enum dtype dtype, float value) {
    switch (dtype) {
    case DTYPE_BF16: return encode_bf16(value);
    case DTYPE_F16: return encode_f16(value);
    case DTYPE_S32: return encode_integer(value, -0x1p31F, 0x1.FFFFFEp30F);
    case DTYPE_S8: return encode_byte(value, -128, 127);
    case DTYPE_U8: return encode_byte(value, 0, 255);
    default: return bits_of(value);
    }
}

// For an integer type, or an f32 that holds a whole number. The result is modulo 2^32.
KERNEL_CODE uint32_t decode_integer(enum dtype dtype, uint32_t bits) {
    return dtype == DTYPE_F32  ? encode(DTYPE_S32, float_of(bits))
           : dtype == DTYPE_S8 ? (bits ^ 0x80) - 0x80
                               : bits;
}

KERNEL_CODE float decode(enum dtype dtype, uint32_t bits) {
    switch (dtype) {
    case DTYPE_F32: return float_of(bits);
    case DTYPE_BF16: return float_of(bits << 16);
    case DTYPE_F16: return decode_f16(bits);
    // A byte in the low end of 2^23 adds its value, which spares a GPU's slow conversion.
    case DTYPE_S8: return float_of(bits ^ 0x4B000080) - (0x1p23F + 128);
    case DTYPE_U8: return float_of(bits | 0x4B000000) - 0x1p23F;
    default: return (float)(int32_t)decode_integer(dtype, bits);
    }
}

KERNEL_CODE uint32_t width_of(enum dtype dtype) {
    return dtype == DTYPE_F32 || dtype == DTYPE_S32 ? 4
           : dtype == DTYPE_S8 || dtype == DTYPE_U8 ? 1
                                                    : 2;
}

// Each is one instruction's worth of memory.
struct __attribute__((aligned(2), may_alias)) two_bytes {
    uint16_t half;
};
struct __attribute__((aligned(4), may_alias)) four_bytes {
    uint32_t word;
};
struct __attribute__((aligned(8), may_alias)) eight_bytes {
    uint32_t words[2];
};
struct __attribute__((aligned(16), may_alias)) sixteen_bytes {
    uint32_t words[4];
};

KERNEL_CODE uint32_t load_element(const char *data, uint32_t width, uint32_t offset) {
    switch (width) {
    case 4: return ((const struct four_bytes *)data)[offset].word;
    case 2: return ((const struct two_bytes *)data)[offset].half;
    default: return ((const uint8_t *)data)[offset];
    }
}

KERNEL_CODE void store_element(char *data, uint32_t width, uint32_t offset, uint32_t bits) {
    switch (width) {
    case 4: ((struct four_bytes *)data)[offset].word = bits; break;
    case 2: ((struct two_bytes *)data)[offset].half = (uint16_t)bits; break;
    default: ((uint8_t *)data)[offset] = (uint8_t)bits; break;
    }
}

KERNEL_CODE uint32_t load_one(const struct view *view, uint32_t offset) {
    return load_element(view->data, width_of(view->dtype), offset);
}

KERNEL_CODE void store_one(const struct view *view, uint32_t offset, uint32_t bits) {
    store_element(view->data, width_of(view->dtype), offset, bits);
}
