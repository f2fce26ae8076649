#include "graph/node_problem.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

void node_problem_free(struct node_problem *work) {
    if (!work)
        return;
    for (int i = 0; work->bindings && i < work->signature.count; i++)
        free(work->bindings[i].constant.data);
    free(work->bindings);
    signature_free(&work->signature);
    free(work);
}

struct view node_view(const struct node_problem *work, int input) {
    return view_widened(view_dense(node_shape(work, input)), 1);
}

static bool has_channels_last(const struct node_problem *work, int64_t rank) {
    return rank > 2 && !graph_has(work->node, "data_format", "NCX");
}

struct view node_images(const struct node_problem *work, const struct shape *shape) {
    const struct view view = view_widened(view_dense(shape), 1);
    return has_channels_last(work, shape->rank) ? view_moved(view, shape->rank - 1, 1) : view;
}

bool node_axis(const struct node_problem *work, const char *name, int otherwise, int64_t rank,
               int *axis, struct error *error) {
    const double stated = graph_number(work->node, name, otherwise);
    if (stated < (double)-rank || stated >= (double)rank)
        return FAIL(error, "its %s is not one of its input's", name);
    *axis = (int)(stated < 0 ? stated + (double)rank : stated);
    return true;
}

bool node_declare(struct node_problem *work, struct error *error) {
    if (!op_declare(&work->problem, &work->signature, error))
        return false;
    work->bindings = memory_new((size_t)work->signature.count + 1, sizeof *work->bindings);
    for (int i = 0; i < work->signature.count; i++)
        work->bindings[i] = (struct binding){-1, view_dense(&work->signature.at[i].shape)};
    return true;
}

static int place_of(const struct node_problem *work, const char *port, int index) {
    const int place = signature_find(&work->signature, port, index);
    if (place < 0)
        error_internal("the problem of a %s has no %s", work->node->op->kind, port);
    return place;
}

bool node_read(struct node_problem *work, int input, const char *port, int index, struct view view,
               struct error *error) {
    const int place = place_of(work, port, index);
    const struct argument *argument = &work->signature.at[place];
    const struct graph_tensor *tensor = graph_input(work->graph, work->node, input);
    if (!view_align(&view, &argument->shape))
        return FAIL(error, "tensor %" PRId64 ", which is %s, does not fit as its %s of %s",
                    tensor->id, shape_text(&tensor->shape).text, argument->name,
                    shape_text(&argument->shape).text);
    work->bindings[place] = (struct binding){work->node->inputs[input], view};
    return true;
}

bool node_read_images(struct node_problem *work, int input, const char *port, struct error *error) {
    return node_read(work, input, port, 0, node_images(work, node_shape(work, input)), error);
}

bool node_read_alike(struct node_problem *work, int input, const char *port, struct view view,
                     struct error *error) {
    const struct graph_tensor *first = graph_input(work->graph, work->node, 0);
    const struct graph_tensor *tensor = graph_input(work->graph, work->node, input);
    return node_read(work, input, port, 0, view, error) &&
           (shape_equal(&tensor->shape, &first->shape) ||
            FAIL(error, "tensor %" PRId64 " is %s, but must be %s, as tensor %" PRId64 " is",
                 tensor->id, shape_text(&tensor->shape).text, shape_text(&first->shape).text,
                 first->id));
}

void node_write_view(struct node_problem *work, int output, const char *port,
                     const struct shape *shape, struct view view) {
    if (output >= work->node->output_count)
        return;
    const int place = place_of(work, port, 0);
    if (!view_align(&view, &work->signature.at[place].shape))
        error_internal("an output of a %s does not fit its %s", work->node->op->kind, port);
    work->bindings[place] = (struct binding){work->node->outputs[output], view};
    work->outputs[output].shape = *shape;
}

void node_write(struct node_problem *work, int output, const char *port,
                const struct shape *shape) {
    if (output < work->node->output_count)
        node_write_view(work, output, port, shape, work->bindings[place_of(work, port, 0)].view);
}

void node_write_images(struct node_problem *work, int output, const char *port) {
    struct view view = view_dense(&work->signature.at[place_of(work, port, 0)].shape);
    if (has_channels_last(work, view.shape.rank))
        view = view_moved(view, 1, view.shape.rank - 1);
    node_write_view(work, output, port, &view.shape, node_images(work, &view.shape));
}

void node_set_constant(struct node_problem *work, const char *port, int index, const json_t *list) {
    const int place = place_of(work, port, index);
    const struct argument *argument = &work->signature.at[place];
    const size_t count = (size_t)shape_count(&argument->shape);
    struct tensor *constant = &work->bindings[place].constant;
    *constant = (struct tensor){argument->dtype, argument->shape,
                                memory_new(count, (size_t)dtype_size(argument->dtype))};
    for (size_t i = 0; i < count; i++)
        tensor_set(constant, (int64_t)i, json_number_value(json_array_get(list, i)));
}

bool node_lacks(struct node_problem *work, const char *what) {
    work->lack = what;
    return false;
}
