// One of the two factors of a sum of products: a tensor, its strides and its quantization.
#pragma once

#include "base/vector.h"
#include "tensor/broadcast.h"

struct factor {
    struct tensor values; // the problem's tensor, or an f64 copy that factor_settle has made
    bool owns_values;
    // Attributes that vary within a sum, and are applied as values are read. Either may be absent.
    struct broadcast zero_points, scales;
    double zero_point; // common to all values, and 0 if there are such attributes
    struct grid grid;  // of the values with all that applied; zeroed if it is not known
    // Strides in elements.
    int64_t batch_strides[MAX_RANK];
    int64_t free_stride; // the left factor's rows, or the right one's columns
    int64_t depth_stride;
    int64_t slide_stride; // the right factor's last coordinate; the left one's taps are adjacent
};

// The type of the values once the varying attributes are applied.
static inline enum dtype factor_dtype(const struct factor *factor) {
    return factor->zero_points.tensor || factor->scales.tensor ? DTYPE_F64 : factor->values.dtype;
}

// Reads up to RUN_LENGTH values that lie `stride` apart, as they are multiplied.
void factor_load(const struct factor *factor, int64_t start, int64_t stride, int64_t count,
                 double *values);

// The same for values that something else has fetched from the tensor, and put side by side.
void factor_decode(const struct factor *factor, const void *fetched, int64_t start, int64_t stride,
                   int64_t count, double *values);

// A power of two that divides all values, and their largest magnitude in such quanta. The reach is
// infinite if there is no quantum, or if products of quanta could leave the range of f32.
double factor_quantum(const struct factor *factor);
double factor_reach(const struct factor *factor);

// The varying attributes of the last adjacent values that were read. A group of rows shares them.
struct recent_attributes {
    struct recent_attribute {
        _Alignas(64) double values[RUN_LENGTH];
        int64_t start, count; // a count of 0 if there are none yet
        int64_t group_end;
    } zero_points, scales;
};

// Room for values: in f64, or else counted in quanta, for a factor whose reach fits in 16 bits.
struct line {
    double *values;
    int16_t *quanta;
    struct recent_attributes *recent; // optional
};

static inline struct line line_from(struct line line, int64_t index) {
    return line.quanta ? (struct line){NULL, line.quanta + index, line.recent}
                       : (struct line){line.values + index, NULL, line.recent};
}

// As factor_load, into either kind of line.
void factor_load_line(const struct factor *factor, int64_t start, int64_t stride, int64_t count,
                      struct line line);

// One value, from which the common zero point has yet to be subtracted.
double factor_get(const struct factor *factor, int64_t index);

// Applies the varying attributes once and for all, in a copy. False if there is no memory.
bool factor_settle(struct factor *factor);

void factor_free_copy(struct factor *factor);
