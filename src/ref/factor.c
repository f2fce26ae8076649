#include "ref/factor.h"

#include <math.h>

#include "base/number.h"
#include "base/vector.h"
#include "tensor/floats.h"

// An attribute's values for elements that lie `stride` apart. They move along one of its axes.
static void load_attribute(const struct broadcast *attribute, int64_t start, int64_t stride,
                           int64_t count, double *values) {
    if (stride == 1) {
        broadcast_load(attribute, start, count, values);
        return;
    }
    int axis = 0;
    int64_t inner = 1;
    while (axis + 1 < attribute->rank && stride % (inner * attribute->extent[axis]) == 0)
        inner *= attribute->extent[axis++];
    const struct tensor *tensor = attribute->tensor;
    const int64_t step = stride / inner;
    const int64_t repeat = attribute->repeat[axis];
    const bool is_even = step % repeat == 0;
    const int64_t period = is_even ? attribute->extent[axis] : repeat;
    for (int64_t done = 0, length = 0; done < count; done += length) {
        const int64_t index = start + done * stride;
        const int64_t source = broadcast_source(attribute, index);
        length = step > 0 ? number_divide_up(period - index / inner % period, step) : 1;
        length = number_min(length, count - done);
        if (is_even)
            dtype_load(tensor->dtype, tensor->data, source, step / repeat * attribute->stride[axis],
                       length, values + done);
        else
            vector_fill(values + done, length, tensor_get(tensor, source));
    }
}

VECTORIZED static void apply_attributes(const struct factor *factor, int64_t start, int64_t stride,
                                        int64_t count, double *restrict values) {
    _Alignas(64) double other[RUN_LENGTH];
    if (factor->zero_points.tensor) {
        load_attribute(&factor->zero_points, start, stride, count, other);
        for (int64_t i = 0; i < count; i++)
            values[i] -= other[i];
    }
    if (factor->scales.tensor) {
        load_attribute(&factor->scales, start, stride, count, other);
        for (int64_t i = 0; i < count; i++)
            values[i] *= other[i];
    }
}

static void dequantize(const struct factor *factor, int64_t start, int64_t stride, int64_t count,
                       double *values) {
    if (factor->zero_points.tensor || factor->scales.tensor)
        apply_attributes(factor, start, stride, count, values);
    else if (factor->zero_point != 0)
        vector_add(values, count, -factor->zero_point);
}

void factor_load(const struct factor *factor, int64_t start, int64_t stride, int64_t count,
                 double *values) {
    dtype_load(factor->values.dtype, factor->values.data, start, stride, count, values);
    dequantize(factor, start, stride, count, values);
}

void factor_decode(const struct factor *factor, const void *fetched, int64_t start, int64_t stride,
                   int64_t count, double *values) {
    dtype_load(factor->values.dtype, fetched, 0, 1, count, values);
    dequantize(factor, start, stride, count, values);
}

// An attribute's values for adjacent elements, or NULL if there is no such attribute.
static const double *recall(const struct broadcast *attribute, int64_t start, int64_t count,
                            struct recent_attribute *recent) {
    if (!attribute->tensor)
        return NULL;
    const int64_t row = attribute->extent[0];
    if (count != recent->count || start < recent->start || start + count > recent->group_end ||
        (start - recent->start) % row) {
        broadcast_load(attribute, start, count, recent->values);
        recent->start = start;
        recent->count = count;
        recent->group_end =
            number_round_up(start + 1, attribute->rank > 1 ? row * attribute->repeat[1] : row);
    }
    return recent->values;
}

VECTORIZED static void load_values(const struct factor *factor, int64_t start, int64_t stride,
                                   int64_t count, struct recent_attributes *recent,
                                   double *restrict values) {
    if (!recent || stride != 1 || !(factor->zero_points.tensor || factor->scales.tensor)) {
        factor_load(factor, start, stride, count, values);
        return;
    }
    const double *zero_points = recall(&factor->zero_points, start, count, &recent->zero_points);
    const double *scales = recall(&factor->scales, start, count, &recent->scales);
    dtype_load(factor->values.dtype, factor->values.data, start, 1, count, values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] - (zero_points ? zero_points[i] : 0)) * (scales ? scales[i] : 1);
}

static bool has_small_integers(const struct factor *factor) {
    const struct dtype_info *type = dtype_info(factor_dtype(factor));
    return type->is_integer && type->bits <= 8 && factor->zero_point == floor(factor->zero_point);
}

double factor_quantum(const struct factor *factor) {
    return has_small_integers(factor) ? 1 : factor->grid.quantum;
}

double factor_reach(const struct factor *factor) {
    const struct dtype_info *type = dtype_info(factor_dtype(factor));
    const struct grid grid = factor->grid;
    if (has_small_integers(factor))
        return greater(fabs(type->highest - factor->zero_point),
                       fabs(type->lowest - factor->zero_point));
    return grid.quantum >= 0x1p-48 && grid.quantum <= 0x1p48
               ? greater(grid.largest / grid.quantum, 1)
               : (double)INFINITY;
}

// False for a type that has to go through f64. A stride that is a constant lets the loops
// vectorise.
static inline __attribute__((always_inline)) bool count_directly(const struct factor *factor,
                                                                 int64_t start, int64_t stride,
                                                                 int64_t count,
                                                                 int16_t *restrict quanta) {
    const enum dtype dtype = factor_dtype(factor);
    const int16_t zero_point = (int16_t)factor->zero_point;
    if (dtype == DTYPE_U8 || dtype == DTYPE_U4) {
        const uint8_t *codes = (const uint8_t *)factor->values.data + start;
        for (int64_t i = 0; i < count; i++)
            quanta[i] = (int16_t)(codes[i * stride] - zero_point);
    } else if (dtype == DTYPE_S8) {
        const int8_t *codes = (const int8_t *)factor->values.data + start;
        for (int64_t i = 0; i < count; i++)
            quanta[i] = (int16_t)(codes[i * stride] - zero_point);
    } else if (dtype == DTYPE_BF16 && factor->zero_point == 0) {
        const uint16_t *codes = (const uint16_t *)factor->values.data + start;
        const float per_quantum = 1 / (float)factor->grid.quantum;
        for (int64_t i = 0; i < count; i++)
            quanta[i] = (int16_t)(int32_t)(floats_from_bits((uint32_t)codes[i * stride] << 16) *
                                           per_quantum);
    } else {
        return false;
    }
    return true;
}

VECTORIZED static void count_quanta(const struct factor *factor, int64_t start, int64_t stride,
                                    int64_t count, struct recent_attributes *recent,
                                    int16_t *restrict quanta) {
    if (stride == 1   ? count_directly(factor, start, 1, count, quanta)
        : stride == 2 ? count_directly(factor, start, 2, count, quanta)
                      : count_directly(factor, start, stride, count, quanta))
        return;
    const double per_quantum = 1 / factor_quantum(factor);
    _Alignas(64) double values[RUN_LENGTH];
    load_values(factor, start, stride, count, recent, values);
    for (int64_t i = 0; i < count; i++)
        quanta[i] = (int16_t)(int32_t)(values[i] * per_quantum);
}

void factor_load_line(const struct factor *factor, int64_t start, int64_t stride, int64_t count,
                      struct line line) {
    if (line.quanta)
        count_quanta(factor, start, stride, count, line.recent, line.quanta);
    else
        load_values(factor, start, stride, count, line.recent, line.values);
}

double factor_get(const struct factor *factor, int64_t index) {
    double value = tensor_get(&factor->values, index);
    if (factor->zero_points.tensor)
        value -= broadcast_get(&factor->zero_points, index);
    return factor->scales.tensor ? value * broadcast_get(&factor->scales, index) : value;
}

bool factor_settle(struct factor *factor) {
    struct tensor copy;
    if (!factor->zero_points.tensor && !factor->scales.tensor)
        return true;
    if (!tensor_create(&copy, DTYPE_F64, &factor->values.shape))
        return false;
    const int64_t total = shape_count(&copy.shape);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH)
        factor_load(factor, start, 1, number_min(RUN_LENGTH, total - start),
                    (double *)copy.data + start);
    factor->values = copy;
    factor->owns_values = true;
    factor->zero_points = factor->scales = (struct broadcast){0};
    return true;
}

void factor_free_copy(struct factor *factor) {
    if (factor->owns_values)
        tensor_free(&factor->values);
}
