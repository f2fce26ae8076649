#include "tensor/tensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bulk.h"
#include "base/number.h"
#include "base/vector.h"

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

// Whether `include` would leave a grid as it is.
VECTORIZED static bool lie_on(struct grid grid, const double *values, int64_t count) {
    const double per_quantum = 1 / grid.quantum;
    int strays = 0;
    for (int64_t i = 0; i < count; i++) {
        const double quanta = fabs(values[i]) * per_quantum;
        uint64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        strays |= grid.powers_of_two & ((bits << 12 != 0) | (values[i] == 0));
        strays |= !(fabs(values[i]) <= grid.largest) | (quanta + 0x1p52 - 0x1p52 != quanta);
    }
    return !strays;
}

struct grid tensor_grid(const struct tensor *tensor) {
    const struct dtype_info *info = dtype_info(tensor->dtype);
    if (info->is_integer)
        return (struct grid){1, greater(info->highest, -info->lowest), false};

    struct grid grid = {QUANTUM_OF_ZERO, 0, true};
    const int64_t count = shape_count(&tensor->shape);
    for (int64_t start = 0; start < count && grid.quantum > 0; start += RUN_LENGTH) {
        const int64_t length = number_min(RUN_LENGTH, count - start);
        double values[RUN_LENGTH];
        dtype_load(tensor->dtype, tensor->data, start, 1, length, values);
        if (lie_on(grid, values, length))
            continue;
        for (int64_t i = 0; i < length && grid.quantum > 0; i++)
            include(&grid, values[i]);
    }
    return grid;
}
