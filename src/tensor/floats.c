#include "tensor/floats.h"

#include <string.h>

#include "base/vector.h"

// The fields of an f16, shifted into an f32's, are its value times a power of two.
static inline float from_f16(uint32_t code) {
    const uint32_t fields = (code & 0x7FFF) << 13;
    const uint32_t finite = floats_bits(floats_from_bits(fields) * 0x1p112F);
    return floats_from_bits((code & 0x8000) << 16 |
                            (fields >= 0x7C00 << 13 ? fields | 0x7F800000 : finite));
}

VECTORIZED static void load(const struct tensor *tensor, int64_t start, int64_t count,
                            float *restrict values) {
    if (tensor->dtype == DTYPE_F32) {
        memcpy(values, (const float *)tensor->data + start, (size_t)count * sizeof *values);
    } else if (tensor->dtype == DTYPE_BF16) {
        const uint16_t *codes = (const uint16_t *)tensor->data + start;
        for (int64_t i = 0; i < count; i++)
            values[i] = floats_from_bits((uint32_t)codes[i] << 16);
    } else if (tensor->dtype == DTYPE_F16) {
        const uint16_t *codes = (const uint16_t *)tensor->data + start;
        for (int64_t i = 0; i < count; i++)
            values[i] = from_f16(codes[i]);
    } else if (dtype_is_int8(tensor->dtype)) {
        const uint8_t *codes = (const uint8_t *)tensor->data + start;
        const int32_t sign = tensor->dtype == DTYPE_S8 ? 0x80 : 0;
        for (int64_t i = 0; i < count; i++)
            values[i] = (float)((codes[i] ^ sign) - sign);
    } else {
        _Alignas(64) double wide[RUN_LENGTH];
        dtype_load(tensor->dtype, tensor->data, start, 1, count, wide);
        for (int64_t i = 0; i < count; i++)
            values[i] = (float)wide[i];
    }
}

void floats_load(const struct tensor *tensor, int64_t start, int64_t count, float *values) {
    load(tensor, start, count, values);
}

VECTORIZED static void store(struct tensor *tensor, int64_t start, int64_t count,
                             const float *restrict values) {
    const struct dtype_info *type = dtype_info(tensor->dtype);
    if (tensor->dtype == DTYPE_F32) {
        memcpy((float *)tensor->data + start, values, (size_t)count * sizeof *values);
    } else if (tensor->dtype == DTYPE_BF16) {
        uint16_t *codes = (uint16_t *)tensor->data + start;
        for (int64_t i = 0; i < count; i++) {
            const uint32_t bits = floats_bits(values[i]);
            codes[i] = (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
        }
    } else if (type->is_integer && type->bits <= 8) {
        uint8_t *codes = (uint8_t *)tensor->data + start;
        const int32_t mask = (1 << type->bits) - 1;
        for (int64_t i = 0; i < count; i++)
            codes[i] = (uint8_t)((int32_t)values[i] & mask);
    } else {
        _Alignas(64) double wide[RUN_LENGTH];
        for (int64_t i = 0; i < count; i++)
            wide[i] = (double)values[i];
        dtype_store(tensor->dtype, tensor->data, start, count, wide);
    }
}

void floats_store(struct tensor *tensor, int64_t start, int64_t count, const float *values) {
    store(tensor, start, count, values);
}
