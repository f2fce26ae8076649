#include "ops/common/axes.h"

#include <inttypes.h>

bool op_broadcast(struct shape *dst, const struct shape *other, int64_t count, const char *kind,
                  const char *name, struct error *error) {
    for (int axis = 0; axis < count; axis++) {
        if (dst->dims[axis] == 1)
            dst->dims[axis] = other->dims[axis];
        else if (other->dims[axis] != 1 && other->dims[axis] != dst->dims[axis])
            return FAIL(error,
                        "%s %d is %" PRId64 " in src but %" PRId64
                        " in %s; they must be equal, or one must be 1",
                        kind, axis, dst->dims[axis], other->dims[axis], name);
    }
    return true;
}

void op_name_image_axes(const struct argument *output, const char *names[MAX_RANK]) {
    static const char *const space[] = {"x position", "y position", "z position"};
    const int64_t rank = output->shape.rank;
    for (int axis = 0; axis < rank; axis++)
        names[axis] = axis == 0   ? "image"
                      : axis == 1 ? "channel"
                      : rank > 5  ? "position"
                                  : space[rank - 1 - axis];
}

void op_name_axes_by_place(const struct argument *output, const char *names[MAX_RANK]) {
    static const char *const places[] = {"1st-dimension value", "2nd-dimension value",
                                         "3rd-dimension value", "4th-dimension value",
                                         "5th-dimension value", "6th-dimension value"};
    for (int axis = 0; axis < output->shape.rank; axis++)
        names[axis] = axis < COUNT_OF(places) ? places[axis] : "position";
}

bool op_has_axis(const struct shape *shape, int axis, struct error *error) {
    return axis < shape->rank ||
           FAIL(error, "--axis=%d names no dimension of %s; the first is 0, and the last is %d",
                axis, shape_text(shape).text, (int)shape->rank - 1);
}

void op_drop_axis(struct shape *shape, int axis) {
    const struct shape whole = *shape;
    *shape = (struct shape){0};
    for (int i = 0; i < whole.rank; i++) {
        if (i != axis)
            shape_append(shape, whole.dims[i]);
    }
}
