// A graph's Convolution and ConvTranspose, and their gradients.
#include <inttypes.h>

#include "ops/common/node_window.h"
#include "ops/conv/conv.h"

// The node's tensors as the forward pass has them. `input` is one of src and dst, in NCX.
struct operand_shapes {
    struct shape input, weights;
};

static bool is_transposed(const struct node_problem *work) {
    return work->problem.op->window_kind == WINDOW_TRANSPOSED;
}

// First the channels of the side with one element for each place of the window, then those that a
// group has on the other side, then the taps. That is OIX, or IOX if it is transposed.
static struct view view_weights(const struct node_problem *work, const struct shape *shape) {
    const struct view view = view_dense(shape);
    if (*graph_text(work->node, "weights_format", "X") != 'X')
        return view;
    return view_moved(view_moved(view, shape->rank - 1, 0), shape->rank - 1, 1);
}

static struct view view_groups(const struct node_problem *work, const struct shape *shape) {
    const int64_t groups = work->problem.window.groups;
    const int first = groups > 0;
    struct view view = view_weights(work, shape);
    if (groups)
        view = view_split(view, 0, groups);
    return is_transposed(work) ? view_swapped(view, first, first + 1) : view;
}

// Only a forward ConvTranspose starts from the side that the window does not slide over.
static bool find_shapes(struct node_problem *work, struct operand_shapes *shapes,
                        struct error *error) {
    const enum direction direction = work->problem.direction;
    shapes->input = *node_shape(work, is_transposed(work) && direction == BWD_W);
    shapes->weights = *node_shape(work, 1);
    if ((direction == BWD_W &&
         !node_stated_shape(work, "weights_shape", 2, &shapes->weights, error)) ||
        (direction == BWD_D && !is_transposed(work) &&
         !node_stated_shape(work, "dst_shape", 2, &shapes->input, error)))
        return false;
    shapes->input = node_images(work, &shapes->input).shape;
    return true;
}

static void exchange_sides(struct window *window) {
    const struct window old = *window;
    window->input_channels = old.output_channels;
    window->output_channels = old.input_channels;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        window->axes[i].input = old.axes[i].output;
        window->axes[i].output = old.axes[i].input;
    }
}

static bool find_window(struct node_problem *work, const struct operand_shapes *shapes,
                        struct error *error) {
    struct window *window = &work->problem.window;
    const bool grows = is_transposed(work) && problem_is_forward(&work->problem);
    const int64_t groups = (int64_t)graph_number(work->node, "groups", 1);
    if (!node_window_start(&shapes->input, window, error))
        return false;
    if (shapes->weights.rank != shapes->input.rank || groups < 1 || groups > INT32_MAX)
        return FAIL(error, "its weights must have %" PRId64 " dimensions, in at least one group",
                    shapes->input.rank);
    const struct shape weights = view_weights(work, &shapes->weights).shape;
    const double slid_channels = (double)weights.dims[1] * (double)groups;
    if ((grows ? (double)weights.dims[0] : slid_channels) != (double)window->input_channels ||
        weights.dims[0] % groups || slid_channels > (double)MAX_ELEMENTS)
        return FAIL(error,
                    "weights of %s in %" PRId64 " group(s) do not fit %" PRId64 " input channels",
                    shape_text(&shapes->weights).text, groups, window->input_channels);
    struct shape kernel = {0};
    for (int64_t axis = 2; axis < weights.rank; axis++)
        shape_append(&kernel, weights.dims[axis]);
    window->groups = groups > 1 ? groups : 0;
    window->output_channels = grows ? weights.dims[1] * groups : weights.dims[0];
    if (!node_window_place(work->node, &kernel, grows, window, error))
        return false;
    if (is_transposed(work) && !grows)
        exchange_sides(window);
    return true;
}

static bool read_bias(struct node_problem *work, struct error *error) {
    return (node_shape(work, 2)->rank <= 1 &&
            node_read(work, 2, PORT_BIAS, 0, node_view(work, 2), error)) ||
           FAIL(error, "its bias must have %" PRId64 " values, in one dimension",
                work->problem.window.output_channels);
}

bool conv_from_node(struct node_problem *work, struct error *error) {
    struct problem *problem = &work->problem;
    const bool is_forward = problem_is_forward(problem);
    const bool has_bias = is_forward && work->node->input_count > 2;
    struct operand_shapes shapes;
    if (strstr(work->node->op->kind, "Weights"))
        problem->direction = BWD_W;
    if (has_bias)
        problem->bias_dtype = DTYPE_F32;
    if (!find_shapes(work, &shapes, error) || !find_window(work, &shapes, error) ||
        !node_declare(work, error))
        return false;
    const struct view weights = view_groups(work, &shapes.weights);
    if (problem->direction == BWD_W) {
        node_write_view(work, 0, PORT_DIFF_WEI, &shapes.weights, weights);
        return node_read_images(work, 0, PORT_SRC, error) &&
               node_read_images(work, 1, PORT_DIFF_DST, error);
    }
    node_write_images(work, 0, is_forward ? PORT_DST : PORT_DIFF_SRC);
    return node_read_images(work, 0, is_forward ? PORT_SRC : PORT_DIFF_DST, error) &&
           node_read(work, 1, PORT_WEI, 0, weights, error) && (!has_bias || read_bias(work, error));
}
