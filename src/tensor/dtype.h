// Data types: their names and ranges, and conversion to and from f64.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum dtype {
    DTYPE_UNDEF,
    DTYPE_F32,
    DTYPE_BF16,
    DTYPE_F16,
    DTYPE_S32,
    DTYPE_S8,
    DTYPE_U8,
    DTYPE_F64,
    DTYPE_F8_E5M2,
    DTYPE_F8_E4M3,
    DTYPE_F4_E2M1,
    DTYPE_F4_E3M0,
    DTYPE_E8M0,
    DTYPE_S4,
    DTYPE_U4,
    DTYPE_COUNT
};

struct dtype_info {
    const char *name;
    int bits;
    int mantissa_bits; // stored ones; floats only
    int exponent_bias; // floats only
    bool is_integer;
    bool has_infinity;
    double lowest; // the finite range
    double highest;
};

const struct dtype_info *dtype_info(enum dtype dtype);
const char *dtype_name(enum dtype dtype);
bool dtype_is_integer(enum dtype dtype);
bool dtype_is_int8(enum dtype dtype);
bool dtype_parse(const char *text, enum dtype *dtype, struct error *error);

// Bytes an element in dnnprobe's own tensors, where a 4-bit value has a byte to itself.
int dtype_size(enum dtype dtype);

// Rounds to the nearest value of the type, ties to even. A type with no infinity saturates.
void dtype_round(enum dtype dtype, double *values, int64_t count);
double dtype_round_one(enum dtype dtype, double value);

// Reads `count` elements that lie `stride` elements apart, from element `start` of `data`.
void dtype_load(enum dtype dtype, const void *data, int64_t start, int64_t stride, int64_t count,
                double *values);

// Rounds `values` in place, and writes them from element `start` of `data`. No NaN for integers.
void dtype_store(enum dtype dtype, void *data, int64_t start, int64_t count, double *values);
