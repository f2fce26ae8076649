#include "tensor/tensor.h"

#include <math.h>
#include <stdlib.h>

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

struct grid tensor_grid(const struct tensor *tensor) {
    const struct dtype_info *info = dtype_info(tensor->dtype);
    if (info->is_integer)
        return (struct grid){1, greater(info->highest, -info->lowest), false};

    struct grid grid = {QUANTUM_OF_ZERO, 0, true};
    const int64_t count = shape_count(&tensor->shape);
    for (int64_t i = 0; i < count && grid.quantum > 0; i++)
        include(&grid, tensor_get(tensor, i));
    return grid;
}
