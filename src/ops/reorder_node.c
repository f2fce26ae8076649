// The graph ops that only move, convert or quantise values, as reorders.
#include <inttypes.h>
#include <math.h>

#include "graph/node_problem.h"
#include "ops/reorder.h"

static bool find_reshaped(const struct node_problem *work, struct shape *shape,
                          struct error *error) {
    const struct shape *input = node_shape(work, 0);
    const struct shape stated = graph_list(work->node, "shape");
    int free_axis = -1;
    bool ok = true;
    *shape = stated;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 0 && graph_flag(work->node, "special_zero", false))
            shape->dims[axis] = input->dims[axis];
        if (shape->dims[axis] == -1 && free_axis < 0)
            shape->dims[free_axis = axis] = 1;
        ok = ok && shape->dims[axis] >= 0;
    }
    ok = ok && shape_is_addressable(shape);
    if (ok && free_axis >= 0 && shape_count(shape))
        shape->dims[free_axis] = shape_count(input) / shape_count(shape);
    return (ok && shape_count(shape) == shape_count(input)) ||
           FAIL(error, "%s cannot be reshaped to %s", shape_text(input).text,
                shape_text(&stated).text);
}

static bool transpose(const struct node_problem *work, struct view *view, struct shape *shape,
                      struct error *error) {
    struct shape order = graph_list(work->node, "order");
    const int64_t rank = node_shape(work, 0)->rank;
    unsigned seen = 0;
    for (int64_t *axis = order.dims; axis < order.dims + order.rank; axis++) {
        *axis += *axis < 0 ? rank : 0;
        seen |= *axis >= 0 && *axis < rank ? 1U << *axis : 0;
    }
    if (order.rank != rank || seen + 1 != 1U << rank)
        return FAIL(error, "its order must name each of the %" PRId64 " dimensions once", rank);
    *view = view_permuted(*view, &order);
    *shape = view->shape;
    return true;
}

// Each axis with groups becomes two, so that a mask says along which the scales vary.
static bool split_groups(const struct node_problem *work, struct view *view, int *mask,
                         struct error *error) {
    const struct shape *shape = node_shape(work, 0);
    const struct shape groups = graph_list(work->node, "group_shape");
    if (groups.rank != shape->rank)
        return FAIL(error,
                    "its group_shape must have a size for each of the %" PRId64 " dimensions",
                    shape->rank);
    for (int64_t axis = 0; axis < shape->rank; axis++) {
        const int64_t size = groups.dims[axis];
        const int64_t place = axis + view->shape.rank - shape->rank;
        if (size < 1 || shape->dims[axis] % size)
            return FAIL(error, "groups of %s do not divide %s", shape_text(&groups).text,
                        shape_text(shape).text);
        if (size == shape->dims[axis])
            continue;
        if (size > 1 && view->shape.rank == MAX_RANK)
            return FAIL(error, "it has groups along too many dimensions");
        *mask |= 1 << place;
        if (size > 1 && shape->dims[axis])
            *view = view_split(*view, place, shape->dims[axis] / size);
    }
    return true;
}

static bool find_mask(const struct node_problem *work, struct view *view, int *mask,
                      struct error *error) {
    int axis = 0;
    if (graph_has(work->node, "qtype", "per_group"))
        return split_groups(work, view, mask, error);
    if (!graph_has(work->node, "qtype", "per_channel"))
        return true;
    if (!node_axis(work, "axis", 1, node_shape(work, 0)->rank, &axis, error))
        return false;
    *mask = 1 << axis;
    return true;
}

static bool take_stated(struct node_problem *work, enum quantized tensor, int64_t wanted,
                        struct error *error) {
    const json_t *zero_points = json_object_get(work->node->attributes, "zps");
    if (graph_scale_count(work->node) != wanted ||
        (zero_points && json_array_size(zero_points) != (size_t)wanted))
        return FAIL(error, "it needs %" PRId64 " scale(s), and as many zero points if it has any",
                    wanted);
    for (int64_t i = 0; i < wanted; i++) {
        const struct graph_quantization own = graph_quantization(work->node, i);
        if (own.zero_point < INT32_MIN || own.zero_point > INT32_MAX)
            return FAIL(error, "the zero point %.0f is no s32", own.zero_point);
        if (!isnormal((float)own.scale))
            return FAIL(error, "the scale %g is not a normal f32", own.scale);
    }
    node_set_constant(work, PORT_SCALE, tensor, json_object_get(work->node->attributes, "scales"));
    if (zero_points)
        node_set_constant(work, PORT_ZERO_POINT, tensor, zero_points);
    return true;
}

static bool from_quantization(struct node_problem *work, struct error *error) {
    const struct graph_node *node = work->node;
    const enum quantized tensor =
        strstr(node->op->kind, "Quantize") ? QUANTIZED_DST : QUANTIZED_SRC;
    struct problem *problem = &work->problem;
    struct view view = node_view(work, 0);
    int mask = 0;
    if (!find_mask(work, &view, &mask, error))
        return false;
    problem->shapes[0] = view.shape;
    problem->scales.of[tensor] = (struct quantization_entry){{POLICY_BITS, mask}, DTYPE_F32};
    // A tensor with one zero point serves all channels.
    const bool is_single = node->input_count > 2 && shape_count(node_shape(work, 2)) == 1;
    if (node->input_count > 2 || json_object_get(node->attributes, "zps"))
        problem->zero_points.of[tensor] =
            (struct quantization_entry){{POLICY_BITS, is_single ? 0 : mask}, DTYPE_S32};
    if (!node_declare(work, error) || !node_read(work, 0, PORT_SRC, 0, view, error))
        return false;
    node_write(work, 0, PORT_DST, node_shape(work, 0));
    const struct shape scales = shape_masked(&view.shape, mask);
    if (node->input_count == 1)
        return take_stated(work, tensor, shape_count(&scales), error);
    return node_read(work, 1, PORT_SCALE, tensor, node_view(work, 1), error) &&
           (node->input_count == 2 ||
            node_read(work, 2, PORT_ZERO_POINT, tensor, node_view(work, 2), error));
}

bool reorder_from_node(struct node_problem *work, struct error *error) {
    struct shape output = *node_shape(work, 0);
    struct view view = node_view(work, 0);
    if (strstr(work->node->op->kind, "uantize"))
        return from_quantization(work, error);
    if ((graph_is(work->node, "StaticReshape") && !find_reshaped(work, &output, error)) ||
        (graph_is(work->node, "StaticTranspose") && !transpose(work, &view, &output, error)))
        return false;
    work->problem.shapes[0] = view_widened(view, 1).shape;
    if (!node_declare(work, error))
        return false;
    node_write(work, 0, PORT_DST, &output);
    return node_read(work, 0, PORT_SRC, 0, view, error);
}
