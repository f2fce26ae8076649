#include "tensor/rows.h"

#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"
#include "tensor/floats.h"

struct rows rows_along(const struct shape *shape, int axis) {
    const int64_t stride = shape_count_between(shape, axis + 1, shape->rank);
    return (struct rows){shape_count_between(shape, 0, axis) * stride,
                         axis < shape->rank ? shape->dims[axis] : 1, stride};
}

void rows_load(const struct rows *rows, const struct tensor *tensor, int64_t row, double *values) {
    dtype_load(tensor->dtype, tensor->data, rows_start(rows, row), rows->stride, rows->length,
               values);
}

VECTORIZED static void store_f32(const double *values, int64_t count, float *restrict to) {
    for (int64_t i = 0; i < count; i++)
        to[i] = (float)values[i];
}

// A NaN is not rounded, since that could carry into its sign.
VECTORIZED static void store_bf16(const double *values, int64_t count, uint16_t *restrict to) {
    for (int64_t i = 0; i < count; i++) {
        const float value = (float)values[i];
        const uint32_t bits = floats_bits(value);
        to[i] = (uint16_t)((value != value ? bits : bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
    }
}

void rows_store_run(struct tensor *tensor, int64_t start, int64_t count, double *values) {
    if (tensor->dtype == DTYPE_F32) {
        store_f32(values, count, (float *)tensor->data + start);
    } else if (tensor->dtype == DTYPE_BF16) {
        store_bf16(values, count, (uint16_t *)tensor->data + start);
    } else {
        for (int64_t i = 0; i < count; i += RUN_LENGTH)
            dtype_store(tensor->dtype, tensor->data, start + i, number_min(RUN_LENGTH, count - i),
                        values + i);
    }
}

// Uninitialised, and aligned so that no vector lies across two cache lines. The caller frees
// `*block`.
static double *scratch_new(size_t count, void **block) {
    enum { LINE_BYTES = 64 };
    *block = memory_resize(NULL, count + LINE_BYTES / sizeof(double), sizeof(double));
    return (double *)((char *)*block + -(uintptr_t)*block % LINE_BYTES);
}

void rows_store(const struct rows *rows, struct tensor *tensor, int64_t row, double *values) {
    const int64_t start = rows_start(rows, row);
    const int64_t run = rows->stride == 1 ? RUN_LENGTH : 1;
    for (int64_t i = 0; i < rows->length; i += run)
        dtype_store(tensor->dtype, tensor->data, start + i * rows->stride,
                    number_min(run, rows->length - i), values + i);
}

static int threads_for(const struct rows *rows) {
    enum { ROW_COST = 16 }; // in elements
    const bool is_small =
        (double)rows->count * (double)(rows->length + ROW_COST) < PARALLEL_THRESHOLD;
    return is_small ? 1 : (int)number_min(omp_get_max_threads(), rows->count);
}

void rows_visit(const struct rows *rows, row_visitor *visit, const void *context) {
    if (rows->count == 0 || rows->length == 0)
        return;
#pragma omp parallel num_threads(threads_for(rows))
    {
        void *block = NULL;
        double *scratch = scratch_new(2 * (size_t)rows->length, &block);
        vector_fill(scratch, 2 * rows->length, 0);
#pragma omp for schedule(static)
        for (int64_t row = 0; row < rows->count; row++)
            visit(context, row, scratch);
        free(block);
    }
}

double rows_scratch_bytes(const struct rows *rows) {
    return 2.0 * sizeof(double) * (double)rows->length * threads_for(rows);
}

void rows_prefetch(const struct tensor *tensor, int64_t start, int64_t count) {
    enum { LINE_BYTES = 64, MOST_BYTES = 1024 };
    const int64_t size = dtype_size(tensor->dtype);
    const char *data = (const char *)tensor->data + start * size;
    for (int64_t offset = 0; offset < number_min(count * size, MOST_BYTES); offset += LINE_BYTES)
        __builtin_prefetch(data + offset);
}

// Rows that lie side by side are transposed this many elements at a time, a cache line of f64.
enum { LINE = 8 };

void rows_load_block(const struct rows *rows, const struct tensor *tensor, struct row_block block,
                     double *values) {
    const int64_t start = rows_start(rows, block.first);
    if (rows->stride == 1) {
        dtype_load(tensor->dtype, tensor->data, start, 1, block.count * rows->length, values);
        return;
    }
    double lines[LINE][RUN_LENGTH + LINE];
    for (int64_t first = 0; first < rows->length; first += LINE) {
        const int64_t count = number_min(LINE, rows->length - first);
        for (int64_t i = first + LINE; i < number_min(first + 2 * (int64_t)LINE, rows->length); i++)
            rows_prefetch(tensor, start + i * rows->stride, block.count);
        for (int64_t i = 0; i < count; i++)
            dtype_load(tensor->dtype, tensor->data, start + (first + i) * rows->stride, 1,
                       block.count, lines[i]);
        for (int64_t row = 0; row < block.count; row++) {
            for (int64_t i = 0; i < count; i++)
                values[row * block.pitch + first + i] = lines[i][row];
        }
    }
}

void rows_store_block(const struct rows *rows, struct tensor *tensor, struct row_block block,
                      double *values) {
    const int64_t start = rows_start(rows, block.first);
    if (rows->stride == 1) {
        rows_store_run(tensor, start, block.count * rows->length, values);
        return;
    }
    double lines[LINE][RUN_LENGTH + LINE];
    for (int64_t first = 0; first < rows->length; first += LINE) {
        const int64_t count = number_min(LINE, rows->length - first);
        for (int64_t row = 0; row < block.count; row++) {
            for (int64_t i = 0; i < count; i++)
                lines[i][row] = values[row * block.pitch + first + i];
        }
        for (int64_t i = 0; i < count; i++)
            rows_store_run(tensor, start + (first + i) * rows->stride, block.count, lines[i]);
    }
}

// Rows that follow one another should fit in the first-level cache. Those that lie side by side
// need to be more, to make runs of a useful length.
static struct row_block largest_block(const struct rows *rows) {
    enum { NEAR = 1024, FAR = 1 << 15, FARTHEST = 1 << 19, USEFUL_RUN = 32 };
    const int64_t length = number_max(rows->length, 1);
    const int64_t count =
        rows->stride == 1
            ? NEAR / length
            : number_min(number_max(FAR / length, number_min(USEFUL_RUN, FARTHEST / length)),
                         rows->stride);
    // An odd number of cache lines spreads a column over all sets of the cache.
    const int64_t pitch = rows->stride == 1 ? length : (number_divide_up(length, LINE) | 1) * LINE;
    return (struct row_block){0, number_min(number_max(count, 1), RUN_LENGTH), pitch};
}

static size_t block_scratch(const struct rows *rows) {
    const struct row_block block = largest_block(rows);
    return (size_t)((2 * block.count + 1) * block.pitch);
}

void rows_visit_blocks(const struct rows *rows, block_visitor *visit, const void *context) {
    if (rows->count == 0 || rows->length == 0)
        return;
    const struct row_block largest = largest_block(rows);
    const int64_t neighbours = rows->stride == 1 ? rows->count : rows->stride;
    const int64_t blocks = number_divide_up(neighbours, largest.count);
#pragma omp parallel num_threads(threads_for(rows))
    {
        void *block = NULL;
        double *scratch = scratch_new(block_scratch(rows), &block);
#pragma omp for schedule(static)
        for (int64_t i = 0; i < rows->count / neighbours * blocks; i++) {
            const int64_t first = i % blocks * largest.count;
            visit(context,
                  (struct row_block){i / blocks * neighbours + first,
                                     number_min(largest.count, neighbours - first), largest.pitch},
                  scratch);
        }
        free(block);
    }
}

double rows_block_bytes(const struct rows *rows) {
    return sizeof(double) * (double)block_scratch(rows) * threads_for(rows);
}
