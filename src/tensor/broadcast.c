#include "tensor/broadcast.h"

#include "base/number.h"
#include "base/vector.h"

struct broadcast broadcast_over(const struct tensor *tensor, const struct shape *view,
                                const struct shape *over) {
    // Axes are kept innermost first.
    struct broadcast result = {.tensor = tensor};
    int64_t stride = 1;
    for (int64_t axis = over->rank - 1; axis >= 0; axis--) {
        const int64_t extent = over->dims[axis];
        if (extent <= 1)
            continue;
        const int64_t repeat = extent / view->dims[axis];
        const int last = result.rank - 1;
        if (last >= 0 && result.repeat[last] == result.extent[last]) {
            // Everything further in shares one element, so it just lengthens this axis's groups.
            result.repeat[last] *= repeat;
            result.extent[last] *= extent;
        } else if (last >= 0 && repeat == 1) {
            result.extent[last] *= extent;
        } else {
            result.extent[result.rank] = extent;
            result.repeat[result.rank] = repeat;
            result.stride[result.rank++] = stride;
        }
        stride *= view->dims[axis];
    }
    if (result.rank == 0)
        result = (struct broadcast){tensor, 1, {1}, {1}, {1}};
    return result;
}

int64_t broadcast_source(const struct broadcast *broadcast, int64_t index) {
    int64_t source = 0;
    for (int axis = 0; axis < broadcast->rank; axis++) {
        source +=
            index % broadcast->extent[axis] / broadcast->repeat[axis] * broadcast->stride[axis];
        index /= broadcast->extent[axis];
    }
    return source;
}

double broadcast_get(const struct broadcast *broadcast, int64_t index) {
    return tensor_get(broadcast->tensor, broadcast_source(broadcast, index));
}

void broadcast_load(const struct broadcast *broadcast, int64_t start, int64_t count,
                    double *values) {
    const struct tensor *tensor = broadcast->tensor;
    const bool shared = broadcast->repeat[0] > 1;
    const int64_t period = shared ? broadcast->repeat[0] : broadcast->extent[0];
    for (int64_t done = 0; done < count;) {
        const int64_t source = broadcast_source(broadcast, start + done);
        const int64_t length = number_min(count - done, period - (start + done) % period);
        if (shared)
            vector_fill(values + done, length, tensor_get(tensor, source));
        else
            dtype_load(tensor->dtype, tensor->data, source, 1, length, values + done);
        done += length;
    }
}
