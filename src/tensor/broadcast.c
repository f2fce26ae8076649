#include "tensor/broadcast.h"

#include <string.h>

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

VECTORIZED static void spread(const double *elements, int64_t skipped, int64_t repeat,
                              int64_t count, double *restrict values) {
    for (int64_t done = 0, end = repeat - skipped; done < count; end += repeat) {
        const double element = *elements++;
        for (const int64_t stop = number_min(end, count); done < stop; done++)
            values[done] = element;
    }
}

// The values for consecutive indices within one line along the innermost axis.
static void load_line(const struct broadcast *broadcast, int64_t start, int64_t count,
                      double *values) {
    const struct tensor *tensor = broadcast->tensor;
    const int64_t source = broadcast_source(broadcast, start);
    const int64_t repeat = broadcast->repeat[0];
    if (repeat == 1) {
        dtype_load(tensor->dtype, tensor->data, source, 1, count, values);
        return;
    }
    double elements[RUN_LENGTH];
    const int64_t skipped = start % repeat;
    dtype_load(tensor->dtype, tensor->data, source, 1, number_divide_up(skipped + count, repeat),
               elements);
    spread(elements, skipped, repeat, count, values);
}

void broadcast_load(const struct broadcast *broadcast, int64_t start, int64_t count,
                    double *values) {
    const int64_t line = broadcast->extent[0];
    // Within a block, all lines are alike.
    const int64_t block = broadcast->rank > 1 ? line * broadcast->repeat[1] : line;
    for (int64_t done = 0, length = 0; done < count; done += length) {
        const int64_t index = start + done;
        const int64_t alike = done < line ? 0 : number_min(done, index % block) / line * line;
        if (alike) {
            length = number_min(number_min(count - done, alike), block - index % block);
            memcpy(values + done, values + done - alike, (size_t)length * sizeof *values);
        } else {
            length = number_min(number_min(count - done, RUN_LENGTH), line - index % line);
            load_line(broadcast, index, length, values + done);
        }
    }
}
