#include "data/quantize.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"

struct quantizer quantizer_for(const struct tensor *stored, struct tensor *scale,
                               struct tensor *zero_point) {
    const struct dtype_info *type = dtype_info(stored->dtype);
    return (struct quantizer){stored->shape, stored->dtype, type->lowest, type->highest, 1,
                              scale,         zero_point};
}

bool quantizer_divides(const struct shape *blocks, const struct shape *shape) {
    bool divides = blocks->rank == shape->rank;
    for (int axis = 0; divides && axis < shape->rank; axis++)
        divides = blocks->dims[axis] > 0 && shape->dims[axis] % blocks->dims[axis] == 0;
    return divides || shape_count(blocks) == 1;
}

// Consecutive elements that are all in one block, or else each in the next.
struct stretch {
    int64_t block, count;
    bool advances;
};

static struct stretch find_stretch(const struct shape *shape, const struct shape *blocks,
                                   int64_t index, int64_t most) {
    if (shape_count(blocks) == 1)
        return (struct stretch){0, most};
    int last = (int)shape->rank - 1;
    while (blocks->dims[last] == 1)
        last--;
    const int64_t inner = shape_count_between(shape, last + 1, shape->rank);
    const int64_t length = inner * (shape->dims[last] / blocks->dims[last]);
    struct stretch stretch = {.advances = length == 1};
    const int64_t period = stretch.advances ? shape->dims[last] : length;
    stretch.count = number_min(most, period - index % period);
    index /= inner;
    for (int64_t axis = last, stride = 1; axis >= 0; axis--) {
        stretch.block +=
            index % shape->dims[axis] / (shape->dims[axis] / blocks->dims[axis]) * stride;
        stride *= blocks->dims[axis];
        index /= shape->dims[axis];
    }
    return stretch;
}

// The scale or zero point of each of some consecutive elements.
static void spread(const struct shape *shape, const struct tensor *blocks, double absent,
                   int64_t start, int64_t count, double *values) {
    if (!blocks)
        vector_fill(values, count, absent);
    for (int64_t done = 0; blocks && done < count;) {
        const struct stretch stretch =
            find_stretch(shape, &blocks->shape, start + done, count - done);
        if (stretch.advances)
            dtype_load(blocks->dtype, blocks->data, stretch.block, 1, stretch.count, values + done);
        else
            vector_fill(values + done, stretch.count, tensor_get(blocks, stretch.block));
        done += stretch.count;
    }
}

VECTORIZED static void widen(const double *values, struct stretch stretch, double *restrict least,
                             double *restrict most) {
    if (stretch.advances) {
        for (int64_t i = 0; i < stretch.count; i++) {
            const double value = fabs(values[i]) < (double)INFINITY ? values[i] : 0;
            least[i] = lesser(value, least[i]);
            most[i] = greater(value, most[i]);
        }
        return;
    }
    for (int64_t i = 0; i < stretch.count; i++) {
        const double value = isfinite(values[i]) ? values[i] : 0;
        *least = lesser(value, *least);
        *most = greater(value, *most);
    }
}

// Both arrays start as zeros. Values that are not finite are passed over.
static void find_ranges(const struct tensor *real, const struct shape *blocks, double *least,
                        double *most) {
    const int64_t total = shape_count(&real->shape);
    double values[RUN_LENGTH];
    for (int64_t start = 0; start < total;) {
        const struct stretch stretch =
            find_stretch(&real->shape, blocks, start, number_min(RUN_LENGTH, total - start));
        dtype_load(real->dtype, real->data, start, 1, stretch.count, values);
        widen(values, stretch, least + stretch.block, most + stretch.block);
        start += stretch.count;
    }
}

// Returns the scale as it is stored. A block of zeros can have any.
static double set_scale(struct tensor *scales, int64_t block, double scale) {
    tensor_set(scales, block, scale);
    if (!(tensor_get(scales, block) > 0))
        tensor_set(scales, block, 1);
    return tensor_get(scales, block);
}

void quantizer_calibrate(const struct quantizer *quantizer, const struct tensor *real) {
    struct tensor *scales = quantizer->scale;
    struct tensor *zero_points = quantizer->zero_point;
    const double lowest = quantizer->lowest;
    const double highest = quantizer->highest;
    const double middle = zero_points && lowest == 0 ? (highest + 1) / 2 : 0;
    for (int64_t i = 0; zero_points && i < shape_count(&zero_points->shape); i++)
        tensor_set(zero_points, i, middle);
    if (!scales)
        return;
    const int64_t count = shape_count(&scales->shape);
    const bool is_shifted = zero_points && shape_equal(&zero_points->shape, &scales->shape);
    const bool is_wide = dtype_info(quantizer->dtype)->bits > 8;
    double *least = memory_new((size_t)count, sizeof *least);
    double *most = memory_new((size_t)count, sizeof *most);
    find_ranges(real, &scales->shape, least, most);
    for (int64_t i = 0; i < count; i++) {
        const double scale =
            set_scale(scales, i,
                      is_wide      ? 1
                      : is_shifted ? (most[i] - least[i]) / (highest - lowest)
                                   : greater(most[i], -least[i]) / (highest - middle));
        if (is_shifted && !is_wide)
            tensor_set(zero_points, i, clamp(lowest - rint(least[i] / scale), lowest, highest));
    }
    free(least);
    free(most);
}

VECTORIZED static void round_to_steps(const struct quantizer *quantizer, int64_t count,
                                      const double *scales, const double *zero_points,
                                      double *restrict values) {
    const double lowest = quantizer->lowest;
    const double highest = quantizer->highest;
    const double step = quantizer->step;
    for (int64_t i = 0; i < count; i++) {
        const double steps = rint(values[i] / (scales[i] * step)) * step;
        values[i] = clamp((isnan(steps) ? 0 : steps) + zero_points[i], lowest, highest);
    }
}

void quantizer_store(const struct quantizer *quantizer, const struct tensor *real,
                     struct tensor *stored) {
    const int64_t total = shape_count(&real->shape);
    const bool is_integer = dtype_is_integer(stored->dtype);
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        double values[RUN_LENGTH];
        double scales[RUN_LENGTH];
        double zero_points[RUN_LENGTH];
        dtype_load(real->dtype, real->data, start, 1, count, values);
        if (is_integer || quantizer->scale) {
            spread(&real->shape, quantizer->scale, 1, start, count, scales);
            spread(&real->shape, quantizer->zero_point, 0, start, count, zero_points);
            if (is_integer)
                round_to_steps(quantizer, count, scales, zero_points, values);
            for (int64_t i = 0; !is_integer && i < count; i++)
                values[i] /= scales[i];
        }
        dtype_store(stored->dtype, stored->data, start, count, values);
    }
}

void quantizer_restore(const struct quantizer *quantizer, int64_t start, int64_t count,
                       double *values) {
    double scales[RUN_LENGTH];
    double zero_points[RUN_LENGTH];
    spread(&quantizer->shape, quantizer->scale, 1, start, count, scales);
    spread(&quantizer->shape, quantizer->zero_point, 0, start, count, zero_points);
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] - zero_points[i]) * scales[i];
}
