#include "graph/shapes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "graph/attributes.h"

static bool has(const struct graph_node *node, const char *name, const char *value,
                const char *otherwise) {
    return strcasecmp(graph_text(node, name, otherwise), value) == 0;
}

struct shape shapes_same_order(int64_t rank) {
    struct shape order = {0};
    while (order.rank < rank)
        shape_append(&order, order.rank);
    return order;
}

struct shape shapes_permuted(const struct shape *shape, const struct shape *order) {
    struct shape result = {shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        result.dims[axis] = shape->dims[order->dims[axis]];
    return result;
}

struct shape shapes_widened(const struct shape *shape, int64_t rank) {
    struct shape result = {0};
    for (int64_t axis = shape->rank - rank; axis < shape->rank; axis++)
        shape_append(&result, axis < 0 ? 1 : shape->dims[axis]);
    return result;
}

struct shape shapes_input_order(const struct graph *graph, const struct graph_node *node,
                                int port) {
    const int64_t rank = graph_input(graph, node, port)->shape.rank;
    const enum graph_class class = node->op->class;
    const struct shape stated = graph_list(node, "order");
    struct shape order = {rank};
    for (int64_t axis = 0; axis < rank; axis++) {
        if (class == CLASS_TRANSPOSE)
            order.dims[axis] = stated.dims[axis] + (stated.dims[axis] < 0 ? rank : 0);
        else if (class == CLASS_MATMUL && port < 2 && rank > 1 && axis >= rank - 2 &&
                 graph_number(node, port ? "transpose_b" : "transpose_a", 0) != 0)
            order.dims[axis] = 2 * rank - 3 - axis;
        else if (class != CLASS_MATMUL && port == 0 && has(node, "data_format", "NXC", "NXC"))
            order.dims[axis] = axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1;
        else if (class != CLASS_MATMUL && port == 1 && has(node, "weights_format", "XIO", "XIO"))
            order.dims[axis] = axis < 2 ? rank - 1 - axis : axis - 2;
        else
            order.dims[axis] = axis;
    }
    return order;
}

struct shape shapes_format_order(bool is_channels_last, int64_t rank) {
    struct shape order = {rank};
    for (int64_t axis = 0; axis < rank; axis++)
        order.dims[axis] = !is_channels_last || axis == 0 ? axis : axis == rank - 1 ? 1 : axis + 1;
    return order;
}

struct shape shapes_output_order(const struct graph_node *node, int64_t rank) {
    return shapes_format_order(
        node->op->class != CLASS_MATMUL && has(node, "data_format", "NXC", "NXC"), rank);
}

static struct shape ordered_input(const struct graph *graph, const struct graph_node *node,
                                  int port) {
    const struct shape order = shapes_input_order(graph, node, port);
    return shapes_permuted(&graph_input(graph, node, port)->shape, &order);
}

struct function shapes_function(const struct graph_node *node) {
    const struct graph_op *op = node->op;
    if (op->algorithm == ALG_HARDSWISH)
        return (struct function){ALG_HARDSWISH, (double)(1.0F / 6), 0.5};
    // Only SoftPlus may leave its parameter out.
    return (struct function){has(node, "mode", "gelu_tanh", "") ? ALG_GELU_TANH : op->algorithm,
                             op->alpha ? (double)(float)graph_number(node, op->alpha, 1) : 0,
                             op->beta ? (double)(float)graph_number(node, op->beta, 0) : 0};
}

static void place_window(const struct graph_node *node, int64_t begin, int64_t end,
                         struct window_axis *axis) {
    const int64_t reach = window_reach(axis);
    if (!has(node, "auto_pad", "none", "none")) {
        const int64_t outputs = number_divide_up(axis->input, axis->stride);
        const int64_t total =
            has(node, "auto_pad", "valid", "")
                ? 0
                : number_max((outputs - 1) * axis->stride + reach - axis->input, 0);
        begin = (total + has(node, "auto_pad", "same_lower", "")) / 2;
        end = total - begin;
    }
    const int64_t room = axis->input + begin + end - reach;
    const bool rounds_up =
        node->op->class == CLASS_POOL && has(node, "rounding_type", "ceil", "floor");
    axis->padding = begin;
    axis->output =
        room < 0 ? 0 : 1 + (rounds_up ? number_divide_up(room, axis->stride) : room / axis->stride);
}

struct window shapes_window(const struct graph *graph, const struct graph_node *node) {
    const bool pools = node->op->class == CLASS_POOL;
    const struct shape src = ordered_input(graph, node, 0);
    const struct shape weights = pools ? src : ordered_input(graph, node, 1);
    const struct shape lists[] = {graph_list(node, "kernel"), graph_list(node, "strides"),
                                  graph_list(node, "dilations"), graph_list(node, "pads_begin"),
                                  graph_list(node, "pads_end")};
    const int64_t groups = pools ? 1 : (int64_t)graph_number(node, "groups", 1);
    struct window window = {groups > 1 ? groups : 0, src.dims[0], src.dims[1], weights.dims[pools],
                            src.rank - 2};
    for (int64_t i = 0; i < SPATIAL_AXES; i++) {
        const int64_t at = i - (SPATIAL_AXES - window.rank);
        window.axes[i] = (struct window_axis){1, 1, 1, 1};
        if (at < 0)
            continue;
        window.axes[i] = (struct window_axis){
            src.dims[at + 2], 0, pools ? lists[0].dims[at] : weights.dims[at + 2],
            lists[1].dims[at], lists[2].rank ? lists[2].dims[at] - 1 : 0};
        place_window(node, lists[3].dims[at], lists[4].dims[at], &window.axes[i]);
    }
    return window;
}

static bool check_list(const struct graph_node *node, const char *name, int64_t count,
                       int64_t least, struct error *error) {
    const struct shape list = graph_list(node, name);
    // With auto_pad, the library works the padding out itself.
    const bool may_be_empty =
        text_starts_with(name, "pads_") && !has(node, "auto_pad", "none", "none");
    if (json_object_get(node->attributes, name) && list.rank != count &&
        (list.rank || !may_be_empty))
        return FAIL(error,
                    "'%s' has %" PRId64 " values, but the input has %" PRId64 " spatial dimensions",
                    name, list.rank, count);
    for (int i = 0; i < list.rank; i++) {
        if (list.dims[i] < least || list.dims[i] > INT32_MAX)
            return FAIL(error, "'%s' has the value %" PRId64 ", which is out of range", name,
                        list.dims[i]);
    }
    return true;
}

static bool check_window_attributes(const struct graph_node *node, int64_t axes,
                                    struct error *error) {
    if (axes < 1 || axes > SPATIAL_AXES)
        return FAIL(error, "its input has %" PRId64 " dimensions, and needs 3 to 5", axes + 2);
    return check_list(node, "kernel", axes, 1, error) &&
           check_list(node, "strides", axes, 1, error) &&
           check_list(node, "dilations", axes, 1, error) &&
           check_list(node, "pads_begin", axes, 0, error) &&
           check_list(node, "pads_end", axes, -INT32_MAX, error);
}

static bool check_weights(const struct graph *graph, const struct graph_node *node,
                          struct error *error) {
    const struct shape *given = &graph_input(graph, node, 1)->shape;
    const struct shape src = ordered_input(graph, node, 0);
    const double groups = graph_number(node, "groups", 1);
    if (given->rank != src.rank || !(groups >= 1 && groups <= INT32_MAX))
        return FAIL(error, "its weights must have %" PRId64 " dimensions, in at least one group",
                    src.rank);
    const struct shape weights = ordered_input(graph, node, 1);
    if ((double)weights.dims[1] * groups != (double)src.dims[1] ||
        weights.dims[0] % (int64_t)groups)
        return FAIL(error, "weights of %s in %.0f group(s) do not fit %" PRId64 " input channels",
                    shape_text(given).text, groups, src.dims[1]);
    if (node->input_count < 3)
        return true;
    const struct shape *bias = &graph_input(graph, node, 2)->shape;
    return (bias->rank <= 1 && shape_count(bias) == weights.dims[0]) ||
           FAIL(error, "its bias must have %" PRId64 " values, in one dimension", weights.dims[0]);
}

static bool infer_window(const struct graph *graph, const struct graph_node *node,
                         struct shape *shape, struct error *error) {
    if (!check_window_attributes(node, graph_input(graph, node, 0)->shape.rank - 2, error) ||
        (node->op->class == CLASS_CONVOLUTION && !check_weights(graph, node, error)))
        return false;
    const struct window window = shapes_window(graph, node);
    const struct shape output = window_output_shape(&window);
    const struct shape order = shapes_output_order(node, output.rank);
    const struct shape taps = window_weights_shape(&window);
    *shape = shapes_permuted(&output, &order);
    return (shape_is_addressable(&taps) && shape_is_addressable(shape) && shape_count(shape) > 0) ||
           FAIL(error, "its window is larger than its padded input");
}

static bool broadcast(const struct shape *a, const struct shape *b, int64_t ignored,
                      struct shape *shape) {
    const int64_t rank = number_max(a->rank, b->rank);
    const struct shape other = shapes_widened(b, rank);
    *shape = shapes_widened(a, rank);
    for (int axis = 0; axis < rank - ignored; axis++) {
        if (shape->dims[axis] != other.dims[axis] && shape->dims[axis] != 1 &&
            other.dims[axis] != 1)
            return false;
        shape->dims[axis] = number_max(shape->dims[axis], other.dims[axis]);
    }
    return true;
}

// A vector is a row on the left, and a column on the right.
void shapes_of_matmul(const struct graph *graph, const struct graph_node *node,
                      struct shape shapes[3]) {
    const struct shape left = ordered_input(graph, node, 0);
    struct shape right = ordered_input(graph, node, 1);
    if (right.rank == 1)
        shape_append(&right, 1);
    const int64_t rank = number_max(2, number_max(left.rank, right.rank));
    shapes[0] = shapes_widened(&left, rank);
    shapes[1] = shapes_widened(&right, rank);
    if (!broadcast(&shapes[0], &shapes[1], 2, &shapes[2]) ||
        shapes[0].dims[rank - 1] != shapes[1].dims[rank - 2])
        shapes[2].rank = 0;
    shapes[2].dims[rank - 1] = shapes[1].dims[rank - 1];
}

static bool infer_matmul(const struct graph *graph, const struct graph_node *node,
                         struct shape *shape, struct error *error) {
    const struct shape *left = &graph_input(graph, node, 0)->shape;
    const struct shape *right = &graph_input(graph, node, 1)->shape;
    struct shape shapes[3];
    struct shape biased;
    shapes_of_matmul(graph, node, shapes);
    if (!shapes[2].rank || !left->rank || !right->rank)
        return FAIL(error, "%s and %s cannot be multiplied", shape_text(left).text,
                    shape_text(right).text);
    *shape = (struct shape){0};
    for (int64_t axis = 0, rank = shapes[2].rank; axis < rank; axis++) {
        if (!(axis == rank - 2 && left->rank == 1) && !(axis == rank - 1 && right->rank == 1))
            shape_append(shape, shapes[2].dims[axis]);
    }
    return node->input_count < 3 ||
           (broadcast(shape, &graph_input(graph, node, 2)->shape, 0, &biased) &&
            shape_equal(shape, &biased)) ||
           FAIL(error, "its bias does not broadcast to %s", shape_text(shape).text);
}

static bool infer_reshape(const struct graph_node *node, const struct shape *input,
                          struct shape *shape, struct error *error) {
    int free_axis = -1;
    bool ok = true;
    *shape = graph_list(node, "shape");
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 0 && graph_number(node, "special_zero", 0) != 0)
            shape->dims[axis] = input->dims[axis];
        if (shape->dims[axis] == -1 && free_axis < 0)
            shape->dims[free_axis = axis] = 1;
        ok = ok && shape->dims[axis] > 0;
    }
    ok = ok && shape_is_addressable(shape);
    if (ok && free_axis >= 0)
        shape->dims[free_axis] = shape_count(input) / shape_count(shape);
    const struct shape stated = graph_list(node, "shape");
    return (ok && shape_count(shape) == shape_count(input)) ||
           FAIL(error, "%s cannot be reshaped to %s", shape_text(input).text,
                shape_text(&stated).text);
}

static bool infer_transpose(const struct graph *graph, const struct graph_node *node,
                            struct shape *shape, struct error *error) {
    const struct shape order = shapes_input_order(graph, node, 0);
    unsigned seen = 0;
    for (int axis = 0; axis < order.rank; axis++)
        seen |= order.dims[axis] >= 0 && order.dims[axis] < order.rank ? 1U << order.dims[axis] : 0;
    if (graph_list(node, "order").rank != order.rank || seen + 1 != 1U << order.rank)
        return FAIL(error, "its order must name each of the %" PRId64 " dimensions once",
                    order.rank);
    *shape = ordered_input(graph, node, 0);
    return true;
}

int shapes_quantized_axis(const struct graph_node *node, int64_t rank) {
    const double axis = graph_number(node, "axis", 1);
    if (!has(node, "qtype", "per_channel", "per_tensor"))
        return -1;
    return fabs(axis + 0.5) < (double)rank ? (int)(axis < 0 ? axis + (double)rank : axis)
                                           : (int)rank;
}

static bool check_quantization(const struct graph *graph, const struct graph_node *node,
                               struct error *error) {
    const struct graph_tensor *input = graph_input(graph, node, 0);
    const int axis = shapes_quantized_axis(node, input->shape.rank);
    const json_t *zero_points = json_object_get(node->attributes, "zps");
    if (axis >= input->shape.rank)
        return FAIL(error, "its axis is not one of its input's");
    const int64_t wanted = axis < 0 ? 1 : input->shape.dims[axis];
    if (graph_scale_count(node) != wanted ||
        (zero_points && json_array_size(zero_points) != (size_t)wanted))
        return FAIL(error, "it needs %" PRId64 " scale(s), and as many zero points if it has any",
                    wanted);
    for (int64_t i = 0; i < wanted; i++) {
        const struct graph_quantization own = graph_quantization(node, i);
        if (own.zero_point < INT32_MIN || own.zero_point > INT32_MAX)
            return FAIL(error, "the zero point %.0f is no s32", own.zero_point);
        if (!isnormal((float)own.scale))
            return FAIL(error, "the scale %g is not a normal f32", own.scale);
    }
    return true;
}

static bool infer(const struct graph *graph, const struct graph_node *node, struct shape *shape,
                  struct error *error) {
    const struct shape *first = &graph_input(graph, node, 0)->shape;
    const struct shape *second = &graph_input(graph, node, node->input_count > 1)->shape;
    *shape = *first;
    switch (node->op->class) {
    case CLASS_UNARY:
        return node->op->algorithm != ALG_CLIP ||
               shapes_function(node).alpha <= shapes_function(node).beta ||
               FAIL(error, "its min is above its max");
    case CLASS_BINARY:
        return (has(node, "auto_broadcast", "none", "numpy")
                    ? shape_equal(first, second)
                    : broadcast(first, second, 0, shape)) ||
               FAIL(error, "its inputs, %s and %s, do not fit together", shape_text(first).text,
                    shape_text(second).text);
    case CLASS_POOL:
    case CLASS_CONVOLUTION: return infer_window(graph, node, shape, error);
    case CLASS_MATMUL: return infer_matmul(graph, node, shape, error);
    case CLASS_RESHAPE: return infer_reshape(node, first, shape, error);
    case CLASS_TRANSPOSE: return infer_transpose(graph, node, shape, error);
    case CLASS_QUANTIZE:
    case CLASS_DEQUANTIZE: return check_quantization(graph, node, error);
    case CLASS_CAST: return true;
    case CLASS_UNKNOWN: break;
    }
    error_internal("there is no rule for the shape of the graph op %s", node->op->kind);
}

bool shapes_infer(struct graph *graph, const struct graph_node *node, struct error *error) {
    const enum graph_class class = node->op->class;
    const bool has_weights = class == CLASS_CONVOLUTION || class == CLASS_MATMUL;
    const int least = has_weights || class == CLASS_BINARY ? 2 : 1;
    struct graph_tensor *output = &graph->tensors[node->output];
    struct shape shape;
    if (node->input_count < least || node->input_count > least + has_weights)
        return FAIL(error, "it has %d input(s), and needs %d", node->input_count, least);
    if (!attributes_check(node, error) || !infer(graph, node, &shape, error))
        return false;
    if (!shape_is_addressable(&shape))
        return FAIL(error, "its output has too many elements to address");
    if (output->has_shape && !shape_equal(&shape, &output->shape))
        return FAIL(error,
                    "its output, tensor %" PRId64 ", is declared as %s, but its inputs make it %s",
                    output->id, shape_text(&output->shape).text, shape_text(&shape).text);
    output->shape = shape;
    return true;
}
