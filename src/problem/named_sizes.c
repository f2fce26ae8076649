#include "problem/named_sizes.h"

#include <string.h>

#include "base/names.h"

static struct named_size *add(struct named_sizes *sizes, const char *name) {
    if (sizes->count == COUNT_OF(sizes->at))
        error_internal("a descriptor has no room for the size %s", name);
    struct named_size *size = &sizes->at[sizes->count++];
    text_copy(size->name, sizeof size->name, name);
    return size;
}

void named_sizes_add(struct named_sizes *sizes, const char *name, int64_t size) {
    add(sizes, name)->size = size;
}

void named_sizes_add_real(struct named_sizes *sizes, const char *name, float real) {
    struct named_size *size = add(sizes, name);
    size->is_real = true;
    size->real = real;
}

void named_sizes_add_shape(struct named_sizes *sizes, const char *stem, const struct shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++) {
        struct named_size *size = add(sizes, stem);
        text_append(size->name, sizeof size->name, "%d", axis);
        size->size = shape->dims[axis];
    }
}

void named_sizes_add_axes(struct named_sizes *sizes, const struct window *window,
                          const char *letters) {
    static const char fields[] = "iokspd";
    static const char axes[] = "dhw";
    for (; *letters; letters++) {
        for (int64_t i = SPATIAL_AXES - window->rank; i < SPATIAL_AXES; i++) {
            const struct window_axis *axis = &window->axes[i];
            const int64_t values[] = {axis->input,  axis->output,  axis->kernel,
                                      axis->stride, axis->padding, axis->dilation};
            named_sizes_add(sizes, (const char[]){*letters, axes[i], '\0'},
                            values[strchr(fields, *letters) - fields]);
        }
    }
}
