#include "ref/factor.h"

#include "base/number.h"
#include "base/vector.h"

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

void factor_load(const struct factor *factor, int64_t start, int64_t stride, int64_t count,
                 double *values) {
    dtype_load(factor->values.dtype, factor->values.data, start, stride, count, values);
    if (factor->zero_points.tensor || factor->scales.tensor)
        apply_attributes(factor, start, stride, count, values);
    else if (factor->zero_point != 0)
        vector_add(values, count, -factor->zero_point);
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
