// A graph's normalisations and their gradients.
#include <inttypes.h>
#include <math.h>

#include "graph/node_problem.h"
#include "ops/norm/norm.h"

// The ports of a kind's tensors, in their order. NULL stands for one that is no argument.
static const struct kind {
    const char *name;
    const char *inputs[6], *outputs[5];
} kinds[] = {
    {"LayerNorm", {PORT_SRC, PORT_GAMMA, PORT_BETA}, {PORT_DST, PORT_MEAN, PORT_VARIANCE}},
    {"GroupNorm", {PORT_SRC, PORT_GAMMA, PORT_BETA}, {PORT_DST, PORT_MEAN, PORT_VARIANCE}},
    {"RMSNorm", {PORT_SRC, PORT_GAMMA}, {PORT_DST}},
    {"BatchNormInference", {PORT_SRC, PORT_GAMMA, PORT_BETA, PORT_MEAN, PORT_VARIANCE}, {PORT_DST}},
    {"BatchNormForwardTraining",
     {PORT_SRC, NULL, NULL, PORT_GAMMA, PORT_BETA},
     {PORT_DST, NULL, NULL, PORT_MEAN, PORT_VARIANCE}},
    {"LayerNormBackward",
     {PORT_SRC, PORT_DIFF_DST, PORT_MEAN, PORT_VARIANCE, PORT_GAMMA},
     {PORT_DIFF_SRC, PORT_DIFF_GAMMA, PORT_DIFF_BETA}},
    {"BatchNormTrainingBackward",
     {PORT_SRC, PORT_DIFF_DST, PORT_MEAN, PORT_VARIANCE, PORT_GAMMA},
     {PORT_DIFF_SRC, PORT_DIFF_GAMMA, PORT_DIFF_BETA}},
};

static bool is_among(const char *const *ports, int count, const char *port) {
    for (int i = 0; i < count; i++) {
        if (port_is(ports[i], port))
            return true;
    }
    return false;
}

static bool is_layered(const struct node_problem *work) {
    return work->problem.op == &lnorm_op;
}

// An attribute that is true by default must agree with the tensors that the node has.
static bool agrees(const struct graph_node *node, const char *name, bool has_tensors,
                   const char *tensors, struct error *error) {
    return graph_flag(node, name, true) == has_tensors ||
           FAIL(error, "'%s' is %s, but it has %s%s", name, has_tensors ? "false" : "true",
                has_tensors ? "" : "no ", tensors);
}

static bool set_flags(struct node_problem *work, const struct kind *kind, struct error *error) {
    const struct graph_node *node = work->node;
    struct norm_params *params = MUTABLE_PARAMS_OF(&work->problem, norm_params);
    const bool is_forward = problem_is_forward(&work->problem);
    const bool is_rms = graph_is(node, "RMSNorm");
    const bool has_scale = is_among(kind->inputs, node->input_count, PORT_GAMMA);
    const bool has_shift = is_among(kind->inputs, node->input_count, PORT_BETA) ||
                           is_among(kind->outputs, node->output_count, PORT_DIFF_BETA);
    params->flags = has_scale * NORM_SCALE | has_shift * NORM_SHIFT | is_rms * NORM_RMS |
                    graph_is(node, "BatchNormInference") * NORM_GIVEN_STATISTICS;
    params->epsilon = (float)graph_number(node, "epsilon", 1e-5);
    if (node->output_count > 1)
        work->problem.direction = is_forward ? FWD_D : BWD_DW;
    if (!(params->epsilon >= 0) || isinf(params->epsilon))
        return FAIL(error, "its epsilon must be finite, and not negative");
    if (is_forward && !is_rms && has_scale != has_shift)
        return FAIL(error, "it needs both gamma and beta, or neither");
    if (!is_forward && !has_scale && node->output_count > 1)
        return node_lacks(work, "with a gradient of gamma but no gamma");
    if (work->problem.op == &bnorm_op || is_rms)
        return true;
    return agrees(node, "use_affine", has_scale, "gamma", error) &&
           (!is_forward ||
            agrees(node, "keep_stats", node->output_count == 3, "mean and variance", error));
}

// All axes from begin_norm_axis on become one. `rows` gets the shape of the others.
static bool set_rows(struct node_problem *work, struct shape *rows, struct error *error) {
    const struct shape *src = node_shape(work, 0);
    int axis = 0;
    if (!node_axis(work, "begin_norm_axis", -1, src->rank, &axis, error))
        return false;
    while (rows->rank < axis)
        shape_append(rows, src->dims[rows->rank]);
    work->problem.shapes[0] =
        (struct shape){2, {shape_count(rows), shape_count_between(src, axis, src->rank)}};
    return true;
}

// All spatial axes become one.
static bool set_images(struct node_problem *work, struct error *error) {
    const struct shape src = node_images(work, node_shape(work, 0)).shape;
    const int64_t groups = (int64_t)graph_number(work->node, "groups", 0);
    if (src.rank < 2)
        return FAIL(error, "its input needs a dimension of channels");
    if (work->problem.op == &gnorm_op && (groups < 1 || src.dims[1] % groups))
        return FAIL(error, "%" PRId64 " groups do not divide its %" PRId64 " channels", groups,
                    src.dims[1]);
    const int64_t positions = shape_count_between(&src, 2, src.rank);
    work->problem.window = (struct window){
        groups,      src.dims[0], src.dims[1],
        src.dims[1], 1,           {{1, 1, 1, 1}, {1, 1, 1, 1}, {positions, 1, positions, 1}}};
    return true;
}

// The view of src, or of a tensor like it.
static struct view view_data(const struct node_problem *work) {
    const struct shape shape = norm_shape(&work->problem);
    const struct view images = node_images(work, node_shape(work, 0));
    if (is_layered(work) || view_is_dense(&images))
        return view_dense(&shape);
    const struct shape last = {3, {shape.dims[0], shape.dims[2], shape.dims[1]}};
    return view_swapped(view_dense(&last), 1, 2);
}

static bool read_input(struct node_problem *work, int input, const char *port,
                       struct error *error) {
    const struct shape *shape = node_shape(work, input);
    if (port_is(port, PORT_SRC) || port_is(port, PORT_DIFF_DST))
        return node_read_alike(work, input, port, view_data(work), error);
    // The rest are vectors, also where they span several axes.
    const struct view flat = view_dense(&(struct shape){1, {shape_count(shape)}});
    return node_read(work, input, port, 0, flat, error);
}

static bool add_running_averages(struct node_problem *work, struct error *error) {
    const struct shape channels = {1, {work->problem.window.input_channels}};
    // The library's pages name no default.
    work->momentum = (double)(float)graph_number(work->node, "momentum", 0.5);
    for (int i = 1; i <= 2; i++) {
        work->outputs[i] = (struct node_output){channels, FORMULA_RUNNING_AVERAGE};
        if (!shape_equal(node_shape(work, i), &channels))
            return FAIL(error, "its mean and variance must have %" PRId64 " values each",
                        channels.dims[0]);
    }
    return true;
}

bool norm_from_node(struct node_problem *work, struct error *error) {
    const struct graph_node *node = work->node;
    const struct kind *kind = &kinds[names_find(NAMES_IN(kinds, name), node->op->kind)];
    struct shape rows = {0};
    if (!set_flags(work, kind, error) ||
        !(is_layered(work) ? set_rows(work, &rows, error) : set_images(work, error)) ||
        !node_declare(work, error))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        if (kind->inputs[i] && !read_input(work, i, kind->inputs[i], error))
            return false;
    }
    node_write_view(work, 0, kind->outputs[0], node_shape(work, 0), view_data(work));
    for (int i = 1; i < node->output_count; i++) {
        const char *port = kind->outputs[i];
        if (!port)
            continue;
        node_write(work, i, port,
                   !problem_is_forward(&work->problem) ? node_shape(work, 4)
                   : is_layered(work)                  ? &rows
                                      : &signature_get(&work->signature, port, 0)->shape);
    }
    return !graph_is(node, "BatchNormForwardTraining") || add_running_averages(work, error);
}
