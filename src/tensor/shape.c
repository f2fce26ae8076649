#include "tensor/shape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

bool shape_parse(const char *text, struct shape *shape, struct error *error) {
    *shape = (struct shape){0};
    char *copy = memory_copy_string(text);
    bool ok = true;
    for (char *cursor = copy; ok && cursor;) {
        const char *field = text_next_field(&cursor, 'x');
        if (shape->rank == MAX_RANK)
            ok = FAIL(error, "there are more than %d dimensions", MAX_RANK);
        else
            ok = number_parse_integer(field, 0, MAX_ELEMENTS, &shape->dims[shape->rank++], error);
    }
    free(copy);
    return ok;
}

struct shape_text shape_text(const struct shape *shape) {
    struct shape_text spelled = {""};
    struct text text = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        text_add_bytes(&text, "x", axis > 0);
        number_print_integer(&text, shape->dims[axis]);
    }
    text_copy(spelled.text, sizeof spelled.text, text_string(&text));
    text_free(&text);
    return spelled;
}

bool shape_equal(const struct shape *a, const struct shape *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

void shape_append(struct shape *shape, int64_t dim) {
    shape->dims[shape->rank++] = dim;
}

bool shape_is_addressable(const struct shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (__builtin_mul_overflow(count, number_max(shape->dims[axis], 1), &count))
            return false;
    }
    return count <= MAX_ELEMENTS;
}

int64_t shape_count_between(const struct shape *shape, int64_t first, int64_t end) {
    int64_t count = 1;
    for (int64_t axis = first; axis < end; axis++)
        count *= shape->dims[axis];
    return count;
}

int64_t shape_count(const struct shape *shape) {
    return shape_count_between(shape, 0, shape->rank);
}

struct shape shape_masked(const struct shape *shape, int mask) {
    struct shape masked = *shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!(mask >> axis & 1))
            masked.dims[axis] = 1;
    }
    return masked;
}

void shape_locate(const struct shape *shape, int64_t index, int64_t position[MAX_RANK]) {
    for (int64_t axis = shape->rank - 1; axis >= 0; axis--) {
        position[axis] = index % shape->dims[axis];
        index /= shape->dims[axis];
    }
}
