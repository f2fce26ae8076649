#include "tensor/rows.h"

#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"

struct rows rows_along(const struct shape *shape, int axis) {
    const int64_t stride = shape_count_between(shape, axis + 1, shape->rank);
    return (struct rows){shape_count_between(shape, 0, axis) * stride,
                         axis < shape->rank ? shape->dims[axis] : 1, stride};
}

void rows_load(const struct rows *rows, const struct tensor *tensor, int64_t row, double *values) {
    dtype_load(tensor->dtype, tensor->data, rows_start(rows, row), rows->stride, rows->length,
               values);
}

void rows_store(const struct rows *rows, struct tensor *tensor, int64_t row, double *values) {
    const int64_t start = rows_start(rows, row);
    const int64_t run = rows->stride == 1 ? RUN_LENGTH : 1;
    for (int64_t i = 0; i < rows->length; i += run)
        dtype_store(tensor->dtype, tensor->data, start + i * rows->stride,
                    number_min(run, rows->length - i), values + i);
}

static int threads_for(const struct rows *rows) {
    const bool is_small =
        rows->count < 256 && (double)rows->count * (double)rows->length < PARALLEL_THRESHOLD / 4.0;
    return is_small ? 1 : (int)number_min(omp_get_max_threads(), rows->count);
}

void rows_visit(const struct rows *rows, row_visitor *visit, const void *context) {
    if (rows->count == 0 || rows->length == 0)
        return;
#pragma omp parallel num_threads(threads_for(rows))
    {
        double *scratch = memory_new(2 * (size_t)rows->length, sizeof *scratch);
#pragma omp for schedule(static)
        for (int64_t row = 0; row < rows->count; row++)
            visit(context, row, scratch);
        free(scratch);
    }
}

double rows_scratch_bytes(const struct rows *rows) {
    return 2.0 * sizeof(double) * (double)rows->length * threads_for(rows);
}
