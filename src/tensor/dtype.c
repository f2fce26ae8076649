#include "tensor/dtype.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/names.h"
#include "base/vector.h"
#include "tensor/floats.h"

static const struct dtype_info dtypes[DTYPE_COUNT] = {
    [DTYPE_UNDEF] = {"undef", 0, 0, 0, false, false, 0, 0},
    [DTYPE_F32] = {"f32", 32, 23, 127, false, true, -(double)FLT_MAX, (double)FLT_MAX},
    [DTYPE_BF16] = {"bf16", 16, 7, 127, false, true, -0x1.FEp127, 0x1.FEp127},
    [DTYPE_F16] = {"f16", 16, 10, 15, false, true, -65504, 65504},
    [DTYPE_S32] = {"s32", 32, 0, 0, true, false, INT32_MIN, INT32_MAX},
    [DTYPE_S8] = {"s8", 8, 0, 0, true, false, -128, 127},
    [DTYPE_U8] = {"u8", 8, 0, 0, true, false, 0, 255},
    [DTYPE_F64] = {"f64", 64, 52, 1023, false, true, -DBL_MAX, DBL_MAX},
    [DTYPE_F8_E5M2] = {"f8_e5m2", 8, 2, 15, false, true, -57344, 57344},
    [DTYPE_F8_E4M3] = {"f8_e4m3", 8, 3, 7, false, false, -448, 448},
    [DTYPE_F4_E2M1] = {"f4_e2m1", 4, 1, 1, false, false, -6, 6},
    [DTYPE_F4_E3M0] = {"f4_e3m0", 4, 0, 3, false, false, -16, 16},
    [DTYPE_E8M0] = {"e8m0", 8, 0, 127, false, false, 0x1p-127, 0x1p127},
    [DTYPE_S4] = {"s4", 4, 0, 0, true, false, -8, 7},
    [DTYPE_U4] = {"u4", 4, 0, 0, true, false, 0, 15},
};

const struct dtype_info *dtype_info(enum dtype dtype) {
    return &dtypes[dtype];
}

const char *dtype_name(enum dtype dtype) {
    return dtypes[dtype].name;
}

bool dtype_is_integer(enum dtype dtype) {
    return dtypes[dtype].is_integer;
}

bool dtype_is_int8(enum dtype dtype) {
    return dtype == DTYPE_S8 || dtype == DTYPE_U8;
}

int dtype_size(enum dtype dtype) {
    return (dtypes[dtype].bits + 7) / 8;
}

// PyTorch's names.
static const struct {
    const char *name;
    enum dtype dtype;
} aliases[] = {
    {"float", DTYPE_F32},
    {"float32", DTYPE_F32},
    {"double", DTYPE_F64},
    {"float64", DTYPE_F64},
    {"half", DTYPE_F16},
    {"float16", DTYPE_F16},
    {"bfloat16", DTYPE_BF16},
    {"qint8", DTYPE_S8},
    {"int8", DTYPE_S8},
    {"quint8", DTYPE_U8},
    {"uint8", DTYPE_U8},
    {"qint32", DTYPE_S32},
    {"int32", DTYPE_S32},
    {"float8_e5m2", DTYPE_F8_E5M2},
    {"float8_e4m3fn", DTYPE_F8_E4M3},
};

bool dtype_parse(const char *text, enum dtype *dtype, struct error *error) {
    const bool is_torch = strncmp(text, "torch.", 6) == 0;
    int index = names_find(NAMES_IN(aliases, name), text);
    if (is_torch && !names_parse(NAMES_IN(aliases, name), "PyTorch type", text + 6, &index, error))
        return false;
    if (index >= 0) {
        *dtype = aliases[index].dtype;
        return true;
    }
    if (!names_parse(NAMES_IN(dtypes, name), "data type", text, &index, error))
        return false;
    *dtype = (enum dtype)index;
    return true;
}

static inline uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double from_bits(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double power_of_two(int exponent) {
    return from_bits((uint64_t)(exponent + 1023) << 52);
}

// Adding a number whose last place is the type's makes the hardware do the rounding.
VECTORIZED static void round_to_small_float(const struct dtype_info *info, double *values,
                                            int64_t count) {
    const double least_normal = power_of_two(1 - info->exponent_bias);
    const double shift = power_of_two(52 - info->mantissa_bits);
    const double highest = info->highest;
    const double overflow = info->has_infinity ? (double)INFINITY : highest;
    for (int64_t i = 0; i < count; i++) {
        const double magnitude = fabs(values[i]);
        const double binade = from_bits(bits_of(magnitude) & 0x7FF0000000000000U);
        const double addend = clamp(binade, least_normal, 0x1p200) * shift;
        const double rounded = (magnitude + addend) - addend;
        values[i] = copysign(rounded > highest ? overflow : rounded, values[i]);
    }
}

VECTORIZED static void round_to_integer(double lowest, double highest, double *values,
                                        int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (clamp(values[i], lowest, highest) + 0x1.8p52) - 0x1.8p52;
}

VECTORIZED static void round_to_f32(double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)(float)values[i];
}

void dtype_round(enum dtype dtype, double *values, int64_t count) {
    const struct dtype_info *info = &dtypes[dtype];
    if (info->is_integer) {
        round_to_integer(info->lowest, info->highest, values, count);
    } else if (dtype == DTYPE_F32) {
        round_to_f32(values, count);
    } else if (dtype == DTYPE_E8M0) {
        for (int64_t i = 0; i < count; i++)
            values[i] = exp2(floor(log2(clamp(values[i] * (4.0 / 3), 0x1p-127, 0x1p127))));
    } else if (dtype != DTYPE_F64) {
        round_to_small_float(info, values, count);
    }
}

double dtype_round_one(enum dtype dtype, double value) {
    dtype_round(dtype, &value, 1);
    return value;
}

// A small float's fields, shifted into an f32's, are its value times a power of two. Loops over
// these two have no branches, so that they vectorise.
struct small_float {
    uint32_t sign, shift;
    uint32_t infinity; // its fields, or a number that no fields reach
    float highest, to_value, to_fields;
};

static inline struct small_float small_float_of(enum dtype dtype) {
    const struct dtype_info *info = &dtypes[dtype];
    const uint32_t sign = 1U << (info->bits - 1);
    return (struct small_float){sign,
                                (uint32_t)(23 - info->mantissa_bits),
                                info->has_infinity ? sign - (1U << info->mantissa_bits) : sign,
                                (float)info->highest,
                                (float)power_of_two(127 - info->exponent_bias),
                                (float)power_of_two(info->exponent_bias - 127)};
}

static inline double decode(struct small_float type, uint32_t code) {
    const uint32_t fields = code & (type.sign - 1);
    const float finite = floats_from_bits(fields << type.shift) * type.to_value;
    const float special = fields == type.infinity ? INFINITY : NAN;
    const float magnitude = finite > type.highest ? special : finite;
    return (double)(code & type.sign ? -magnitude : magnitude);
}

static inline uint32_t encode(struct small_float type, double value) {
    const float single = (float)value;
    const float magnitude = fabsf(single);
    const uint32_t finite = floats_bits(magnitude * type.to_fields) >> type.shift;
    const uint32_t fields = magnitude > type.highest ? type.infinity : finite;
    return isnan(single) ? type.sign - 1 : fields | (-(floats_bits(single) >> 31) & type.sign);
}

static inline double from_e8m0(uint8_t code) {
    return code == 0xFF ? (double)NAN : power_of_two(code - 127);
}

static inline uint8_t to_e8m0(double value) {
    return (uint8_t)(isnan(value) ? 0xFF : ilogb(value) + 127);
}

static inline double from_bf16(uint16_t code) {
    return (double)floats_from_bits((uint32_t)code << 16);
}

static inline uint16_t to_bf16(double value) {
    return (uint16_t)(floats_bits((float)value) >> 16);
}

#define EACH for (int64_t i = 0; i < count; i++)

static inline __attribute__((always_inline)) void load(enum dtype dtype, const void *data,
                                                       int64_t start, int64_t stride, int64_t count,
                                                       double *restrict values) {
    const uint8_t *bytes = data;
    const uint16_t *halves = data;
    switch (dtype) {
    case DTYPE_F64: EACH values[i] = ((const double *)data)[start + i * stride]; break;
    case DTYPE_F32: EACH values[i] = (double)((const float *)data)[start + i * stride]; break;
    case DTYPE_BF16: EACH values[i] = from_bf16(halves[start + i * stride]); break;
    case DTYPE_F16:
        EACH values[i] = decode(small_float_of(DTYPE_F16), halves[start + i * stride]);
        break;
    case DTYPE_S32: EACH values[i] = ((const int32_t *)data)[start + i * stride]; break;
    case DTYPE_S8: EACH values[i] = ((const int8_t *)data)[start + i * stride]; break;
    case DTYPE_S4: EACH values[i] = ((bytes[start + i * stride] & 15) ^ 8) - 8; break;
    case DTYPE_U8:
    case DTYPE_U4: EACH values[i] = bytes[start + i * stride]; break;
    case DTYPE_E8M0: EACH values[i] = from_e8m0(bytes[start + i * stride]); break;
    default: {
        const struct small_float type = small_float_of(dtype);
        EACH values[i] = decode(type, bytes[start + i * stride]);
    }
    }
}

VECTORIZED static void load_adjacent(enum dtype dtype, const void *data, int64_t start,
                                     int64_t count, double *restrict values) {
    load(dtype, data, start, 1, count, values);
}

VECTORIZED static void load_alternate(enum dtype dtype, const void *data, int64_t start,
                                      int64_t count, double *restrict values) {
    load(dtype, data, start, 2, count, values);
}

void dtype_load(enum dtype dtype, const void *data, int64_t start, int64_t stride, int64_t count,
                double *values) {
    if (stride == 1 && count >= 8)
        load_adjacent(dtype, data, start, count, values);
    else if (stride == 2 && count >= 8)
        load_alternate(dtype, data, start, count, values);
    else
        load(dtype, data, start, stride, count, values);
}

VECTORIZED static void store_rounded(enum dtype dtype, void *restrict data, int64_t count,
                                     const double *restrict values) {
    uint8_t *bytes = data;
    uint16_t *halves = data;
    switch (dtype) {
    case DTYPE_F64: EACH((double *)data)[i] = values[i]; break;
    case DTYPE_F32: EACH((float *)data)[i] = (float)values[i]; break;
    case DTYPE_BF16: EACH halves[i] = to_bf16(values[i]); break;
    case DTYPE_F16: EACH halves[i] = (uint16_t)encode(small_float_of(DTYPE_F16), values[i]); break;
    case DTYPE_S32: EACH((int32_t *)data)[i] = (int32_t)values[i]; break;
    case DTYPE_S8:
    case DTYPE_U8: EACH bytes[i] = (uint8_t)(int32_t)values[i]; break;
    case DTYPE_S4:
    case DTYPE_U4: EACH bytes[i] = (uint8_t)((int32_t)values[i] & 15); break;
    case DTYPE_E8M0: EACH bytes[i] = to_e8m0(values[i]); break;
    default: {
        const struct small_float type = small_float_of(dtype);
        EACH bytes[i] = (uint8_t)encode(type, values[i]);
    }
    }
}

void dtype_store(enum dtype dtype, void *data, int64_t start, int64_t count, double *values) {
    dtype_round(dtype, values, count);
    store_rounded(dtype, (char *)data + start * dtype_size(dtype), count, values);
}
