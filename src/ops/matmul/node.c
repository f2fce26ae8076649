// A graph's MatMul as a matmul.
#include "base/number.h"
#include "graph/node_problem.h"
#include "ops/matmul/matmul.h"
#include "ops/matmul/syntax.h"

// A vector is a row on the left, and a column on the right.
static struct view view_factor(const struct node_problem *work, int input) {
    const int64_t own = node_shape(work, input)->rank;
    const int64_t rank = number_max(node_shape(work, 0)->rank, node_shape(work, 1)->rank);
    const struct view view = view_widened(node_view(work, input), number_max(rank, 2));
    const bool is_transposed =
        own > 1 ? graph_flag(work->node, input ? "transpose_b" : "transpose_a", false) : input;
    return is_transposed ? view_swapped(view, view.shape.rank - 2, view.shape.rank - 1) : view;
}

// The bias is broadcast to the node's output, which lacks the axes that vectors have gained.
static bool view_bias(struct node_problem *work, const struct shape *output,
                      const struct shape *dst, struct view *bias, struct error *error) {
    *bias = view_dense(node_shape(work, 2));
    if (!view_broadcast(bias, output) || !view_align(bias, dst))
        return FAIL(error, "its bias does not broadcast to %s", shape_text(output).text);
    work->problem.bias_dtype = DTYPE_F32;
    work->problem.bias_mask = 0;
    for (int axis = 0; axis < dst->rank; axis++)
        work->problem.bias_mask |= (bias->strides[axis] != 0) << axis;
    bias->shape = shape_masked(dst, work->problem.bias_mask);
    return true;
}

bool matmul_from_node(struct node_problem *work, struct error *error) {
    struct problem *problem = &work->problem;
    const struct shape *left = node_shape(work, 0);
    const struct shape *right = node_shape(work, 1);
    const struct view factors[] = {view_factor(work, 0), view_factor(work, 1)};
    const bool has_bias = work->node->input_count > 2;
    struct shape dst;
    struct shape output = {0};
    struct view bias;
    problem->shapes[0] = factors[0].shape;
    problem->shapes[1] = factors[1].shape;
    if (!left->rank || !right->rank || !matmul_find_dst_shape(problem, &dst, error))
        return FAIL(error, "%s and %s cannot be multiplied", shape_text(left).text,
                    shape_text(right).text);
    for (int64_t axis = 0; axis < dst.rank; axis++) {
        if (!(axis == dst.rank - 2 && left->rank == 1) &&
            !(axis == dst.rank - 1 && right->rank == 1))
            shape_append(&output, dst.dims[axis]);
    }
    // The sums may then be as narrow as the node's own tensors.
    if (strcmp(graph_text(work->node, "accumulation_mode", "strict"), "strict") != 0 &&
        !graph_has(work->node, "accumulation_mode", "f32")) {
        problem->accumulation = ACCUMULATE_RELAXED;
        problem->dtypes[MAIN_SRC] = graph_input(work->graph, work->node, 0)->dtype;
    }
    if ((has_bias && !view_bias(work, &output, &dst, &bias, error)) || !node_declare(work, error))
        return false;
    node_write(work, 0, PORT_DST, &output);
    return node_read(work, 0, PORT_SRC, 0, factors[0], error) &&
           node_read(work, 1, PORT_WEI, 0, factors[1], error) &&
           (!has_bias || node_read(work, 2, PORT_BIAS, 0, bias, error));
}
