#include "ops/graph/bounded.h"

#include <math.h>

#include "base/vector.h"
#include "graph/shapes.h"
#include "ref/function.h"

bool bounded_create(struct bounded *value, const struct shape *shape) {
    *value = (struct bounded){0};
    return tensor_create(&value->middle, DTYPE_F64, shape) &&
           tensor_create(&value->radius, DTYPE_F32, shape);
}

void bounded_free(struct bounded *value) {
    if (!value->is_borrowed)
        tensor_free(&value->middle);
    tensor_free(&value->radius);
    *value = (struct bounded){0};
}

void bounded_set(struct bounded *value, int64_t index, double middle, double radius) {
    const bool is_known = isfinite(middle) && radius < 1e38;
    ((double *)value->middle.data)[index] = is_known ? middle : 0;
    // Storing it as f32 must not make it smaller.
    ((float *)value->radius.data)[index] = !is_known ? INFINITY
                                           : radius > 0
                                               ? (float)(radius * (1 + 4 * ROUNDOFF) + 0x1p-126)
                                               : 0;
}

bool bounded_permute(const struct bounded *value, const struct shape *order,
                     struct bounded *result) {
    const struct shape *old = &value->middle.shape;
    const struct shape shape = shapes_permuted(old, order);
    const int64_t total = shape_count(&shape);
    int64_t strides[MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        strides[axis] = shape_count_between(old, order->dims[axis] + 1, old->rank);
    if (!bounded_create(result, &shape))
        return false;
#pragma omp parallel for schedule(static) if (total >= PARALLEL_THRESHOLD)
    for (int64_t index = 0; index < total; index++) {
        int64_t source = 0;
        for (int64_t axis = shape.rank - 1, rest = index; axis >= 0; rest /= shape.dims[axis--])
            source += rest % shape.dims[axis] * strides[axis];
        ((double *)result->middle.data)[index] = tensor_get(&value->middle, source);
        ((float *)result->radius.data)[index] = (float)bounded_radius(value, source);
    }
    return true;
}
