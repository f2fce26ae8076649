#include "tensor/tensor.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/bulk.h"
#include "base/number.h"
#include "base/vector.h"
#include "tensor/floats.h"

// Any power of two divides zero. This one never limits a minimum, and products of it stay finite.
#define QUANTUM_OF_ZERO 0x1p30

// Values that need more quanta than this leave no room to add anything exactly.
#define MOST_QUANTA 0x1p20

size_t tensor_bytes(const struct tensor *tensor) {
    return (size_t)shape_count(&tensor->shape) * (size_t)dtype_size(tensor->dtype);
}

bool tensor_create(struct tensor *tensor, enum dtype dtype, const struct shape *shape) {
    *tensor = (struct tensor){.dtype = dtype, .shape = *shape};
    tensor->data = bulk_new(tensor_bytes(tensor));
    return tensor->data != NULL;
}

void tensor_free(struct tensor *tensor) {
    bulk_free(tensor->data);
    tensor->data = NULL;
}

void tensor_set(struct tensor *tensor, int64_t index, double value) {
    dtype_store(tensor->dtype, tensor->data, index, 1, &value);
}

// Most zeros have no bit set, so a word's worth of them is passed at once. e8m0 has no zero.
int64_t tensor_skip_zeros(const struct tensor *tensor, int64_t index) {
    const int64_t count = shape_count(&tensor->shape);
    const int64_t size = dtype_size(tensor->dtype);
    const int64_t step = (int64_t)sizeof(uint64_t) / size;
    for (; index < count; index++) {
        for (uint64_t word = 0; tensor->dtype != DTYPE_E8M0 && index + step < count;
             index += step) {
            memcpy(&word, (const char *)tensor->data + index * size, sizeof word);
            if (word)
                break;
        }
        if (tensor_get(tensor, index) != 0)
            break;
    }
    return index;
}

static void include(struct grid *grid, double value) {
    const double magnitude = fabs(value);
    if (!isfinite(magnitude)) {
        *grid = (struct grid){0};
        return;
    }
    int exponent = 0;
    grid->powers_of_two = grid->powers_of_two && frexp(magnitude, &exponent) == 0.5;
    grid->largest = greater(grid->largest, magnitude);
    while (grid->largest <= grid->quantum * MOST_QUANTA) {
        const double quanta = magnitude / grid->quantum;
        if (quanta == (double)(int32_t)quanta)
            return;
        grid->quantum /= 2;
    }
    *grid = (struct grid){0};
}

struct grid tensor_grid_of_value(double value) {
    struct grid grid = {QUANTUM_OF_ZERO, 0, true};
    include(&grid, value);
    return grid;
}

// The grid of both sets of values.
static struct grid join(struct grid a, struct grid b) {
    const struct grid both = {lesser(a.quantum, b.quantum), greater(a.largest, b.largest),
                              a.powers_of_two && b.powers_of_two};
    return both.quantum > 0 && both.largest <= both.quantum * MOST_QUANTA ? both : (struct grid){0};
}

// A magnitude's quantum is what it loses with its lowest bit. Magnitudes are compared by their
// bits, less one where a zero must come last.
static inline __attribute__((always_inline)) struct grid
grid_of_codes(const void *data, bool is_bf16, int64_t count) {
    uint32_t finest = UINT32_MAX;
    uint32_t largest = 0;
    uint32_t strays = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bits = INT32_MAX & (is_bf16 ? (uint32_t)((const uint16_t *)data)[i] << 16
                                                   : floats_bits(((const float *)data)[i]));
        const uint32_t rest = bits & 0x7FFFFF ? bits & (bits - 1) : 0;
        const uint32_t quantum = floats_bits(floats_from_bits(bits) - floats_from_bits(rest));
        finest = quantum - 1 < finest ? quantum - 1 : finest;
        largest = bits > largest ? bits : largest;
        strays |= rest | (bits == 0);
    }
    const double most = (double)floats_from_bits(largest);
    const double quantum = (double)floats_from_bits(finest + 1);
    return isfinite(most) ? (struct grid){largest ? quantum : QUANTUM_OF_ZERO, most, !strays}
                          : (struct grid){0};
}

VECTORIZED static struct grid grid_of_run(const struct tensor *tensor, int64_t start,
                                          int64_t count) {
    if (tensor->dtype == DTYPE_BF16)
        return grid_of_codes((const uint16_t *)tensor->data + start, true, count);
    if (tensor->dtype == DTYPE_F32)
        return grid_of_codes((const float *)tensor->data + start, false, count);
    _Alignas(64) float values[RUN_LENGTH];
    floats_load(tensor, start, count, values);
    return grid_of_codes(values, false, count);
}

static struct grid grid_of_range(const struct tensor *tensor, int64_t start, int64_t end) {
    const bool is_in_place = tensor->dtype == DTYPE_BF16 || tensor->dtype == DTYPE_F32;
    const int64_t length = is_in_place ? 8 * RUN_LENGTH : RUN_LENGTH;
    struct grid grid = {QUANTUM_OF_ZERO, 0, true};
    for (; tensor->dtype == DTYPE_F64 && start < end && grid.quantum > 0; start++)
        include(&grid, ((const double *)tensor->data)[start]);
    for (; start < end && grid.quantum > 0; start += length)
        grid = join(grid, grid_of_run(tensor, start, number_min(length, end - start)));
    return grid;
}

// Narrow floats from one octave always have a grid, so all of a large tensor may have to be read.
struct grid tensor_grid(const struct tensor *tensor) {
    const struct dtype_info *info = dtype_info(tensor->dtype);
    if (info->is_integer)
        return (struct grid){1, greater(info->highest, -info->lowest), false};

    const int64_t count = shape_count(&tensor->shape);
    const int64_t first = number_min(count, 4 * (int64_t)PARALLEL_THRESHOLD);
    struct grid grid = grid_of_range(tensor, 0, first);
    if (first == count || grid.quantum == 0)
        return grid;
#pragma omp parallel
    {
        const int64_t share = number_divide_up(count - first, omp_get_num_threads());
        const int64_t start = first + share * omp_get_thread_num();
        const struct grid part = grid_of_range(tensor, start, number_min(start + share, count));
#pragma omp critical(grid)
        grid = join(grid, part);
    }
    return grid;
}
