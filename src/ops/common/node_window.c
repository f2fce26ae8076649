#include "ops/common/node_window.h"

#include <inttypes.h>

#include "base/number.h"

bool node_window_start(const struct shape *images, struct window *window, struct error *error) {
    if (images->rank < 3 || images->rank > 2 + SPATIAL_AXES)
        return FAIL(error, "its input has %" PRId64 " dimensions, and needs 3 to 5", images->rank);
    *window =
        (struct window){0, images->dims[0], images->dims[1], images->dims[1], images->rank - 2};
    for (int64_t i = 0, axis = images->rank - SPATIAL_AXES; i < SPATIAL_AXES; i++, axis++) {
        const int64_t size = axis < 2 ? 1 : images->dims[axis];
        window->axes[i] = (struct window_axis){size, size, 1, 1};
    }
    return true;
}

static bool pads_itself(const struct graph_node *node) {
    return strcmp(graph_text(node, "auto_pad", "None"), "None") != 0;
}

// A list with a value for each spatial axis. The library's dumps spell a default as twelve values.
static bool read_list(const struct graph_node *node, const char *name, int64_t count, int64_t least,
                      struct shape *list, struct error *error) {
    bool is_default = true;
    *list = graph_list(node, name);
    for (int i = 0; i < MAX_RANK; i++)
        is_default = is_default && i < list->rank && list->dims[i] == number_max(least, 0);
    const bool may_be_empty = !json_object_get(node->attributes, name) ||
                              (text_starts_with(name, "pads_") && pads_itself(node));
    if (list->rank != count && !is_default && (list->rank || !may_be_empty))
        return FAIL(error,
                    "'%s' has %" PRId64 " values, but the input has %" PRId64 " spatial dimensions",
                    name, list->rank, count);
    while (list->rank < count)
        shape_append(list, number_max(least, 0));
    for (int i = 0; i < count; i++) {
        if (list->dims[i] < least || list->dims[i] > INT32_MAX)
            return FAIL(error, "'%s' has the value %" PRId64 ", which is out of range", name,
                        list->dims[i]);
    }
    return true;
}

static void place_axis(const struct graph_node *node, bool is_transposed, int64_t end,
                       int64_t extra, struct window_axis *axis) {
    const int64_t reach = window_reach(axis);
    if (pads_itself(node)) {
        const int64_t rest = is_transposed ? 0 : axis->input % axis->stride;
        const int64_t total = graph_has(node, "auto_pad", "VALID")
                                  ? 0
                                  : number_max(reach - (rest ? rest : axis->stride), 0);
        axis->padding = (total + graph_has(node, "auto_pad", "SAME_LOWER")) / 2;
        end = total - axis->padding;
    }
    const int64_t room = axis->input + axis->padding + end - reach;
    if (is_transposed)
        axis->output = (axis->input - 1) * axis->stride + reach + extra - axis->padding - end;
    else if (room < 0)
        axis->output = 0;
    else if (graph_has(node, "rounding_type", "ceil"))
        axis->output = 1 + number_divide_up(room, axis->stride);
    else
        axis->output = 1 + room / axis->stride;
}

bool node_window_place(const struct graph_node *node, const struct shape *kernel,
                       bool is_transposed, struct window *window, struct error *error) {
    enum { KERNEL, STRIDES, DILATIONS, BEGIN, END, EXTRA, LIST_COUNT };
    static const struct {
        const char *name;
        int64_t least;
    } rows[] = {{"kernel", 1},     {"strides", 1},           {"dilations", 1},
                {"pads_begin", 0}, {"pads_end", -INT32_MAX}, {"output_padding", 0}};
    struct shape lists[LIST_COUNT];
    for (int i = 0; i < LIST_COUNT; i++) {
        if (!read_list(node, rows[i].name, window->rank, rows[i].least, &lists[i], error))
            return false;
    }
    for (int64_t i = 0; i < window->rank; i++) {
        struct window_axis *axis = &window->axes[SPATIAL_AXES - window->rank + i];
        *axis = (struct window_axis){axis->input,
                                     0,
                                     kernel->dims[i],
                                     lists[STRIDES].dims[i],
                                     lists[DILATIONS].dims[i] - 1,
                                     lists[BEGIN].dims[i]};
        if ((double)axis->kernel * (double)(axis->dilation + 1) > (double)MAX_ELEMENTS ||
            (is_transposed && (double)axis->input * (double)axis->stride > (double)MAX_ELEMENTS))
            return FAIL(error, "its window spans too many elements to address");
        place_axis(node, is_transposed, lists[END].dims[i], lists[EXTRA].dims[i], axis);
        if (axis->output <= 0 || !axis->kernel)
            return FAIL(error, is_transposed ? "its padding leaves nothing of its output"
                                             : "its window is larger than its padded input");
    }
    return true;
}

bool node_stated_shape(struct node_problem *work, const char *name, int input, struct shape *shape,
                       struct error *error) {
    const struct graph_tensor *output = &work->graph->tensors[work->node->output];
    *shape = graph_list(work->node, name);
    if (work->node->input_count > input)
        return node_lacks(work, "with a tensor for its shape");
    bool is_stated = shape->rank > 0 && shape->rank < MAX_RANK;
    for (int axis = 0; axis < shape->rank; axis++)
        is_stated = is_stated && shape->dims[axis] >= 0;
    if (!is_stated)
        *shape = output->shape;
    return (shape->rank && shape_is_addressable(shape)) ||
           FAIL(error, "it needs the sizes of its output in the attribute '%s'", name);
}
