// A node of a graph as a problem of a real op, with the map from the node's tensors to the
// problem's arguments.
//
// The problem states the arithmetic alone, so its tensors are f32 whatever the node's are. A kind
// that only moves or converts values is a reorder: StaticReshape and StaticTranspose through the
// views, and the quantising kinds through scales and zero points.
#pragma once

#include "graph/graph.h"
#include "graph/view.h"
#include "problem/op.h"
#include "tensor/tensor.h"

// What stands behind an argument. With neither a tensor nor a constant, it is an output that the
// node lacks, or an input that the results do not depend on.
struct binding {
    int tensor;             // its place in the graph, or -1
    struct view view;       // of that tensor, in the argument's shape; only an input's broadcasts
    struct tensor constant; // the values of an attribute, such as a Quantize's scales; or no data
};

// How an output of the node comes about.
enum formula {
    FORMULA_NONE,        // it is bound to an argument
    FORMULA_INDEX,       // GenIndex, which has no problem: each element's position along `axis`
    FORMULA_LOG_SUM_EXP, // SoftMax's second output: log(sum(exp(src))) along `axis`
    // BatchNormForwardTraining's outputs 1 and 2: momentum * input + (1 - momentum) * statistic,
    // with the input of the same number and the output whose number is greater by 2.
    FORMULA_RUNNING_AVERAGE,
};

// It is large, so make one at a time.
struct node_problem {
    const struct graph *graph;
    const struct graph_node *node;
    struct problem problem; // its op is NULL if the node has only formulas
    struct signature signature;
    struct binding *bindings; // by place in the signature
    struct node_output {
        struct shape shape;
        enum formula formula;
    } outputs[MOST_NODE_OUTPUTS];
    int axis;         // of a formula
    double momentum;  // likewise
    const char *lack; // what keeps a valid node from being a problem, or NULL
};

void node_problem_free(struct node_problem *work);

// The rest is for an op's `from_node`. That gets a problem with the op's defaults, and a node whose
// attributes and numbers of tensors are valid. It sets the problem's fields, calls node_declare,
// and binds the arguments.

static inline const struct shape *node_shape(const struct node_problem *work, int input) {
    return &graph_input(work->graph, work->node, input)->shape;
}

// An input as it is. A scalar has one axis.
struct view node_view(const struct node_problem *work, int input);

// A tensor of images in NCX, from the node's data_format.
struct view node_images(const struct node_problem *work, const struct shape *shape);

// The value of an attribute that names one of `rank` axes, counted from 0.
bool node_axis(const struct node_problem *work, const char *name, int otherwise, int64_t rank,
               int *axis, struct error *error);

bool node_declare(struct node_problem *work, struct error *error);

// Binds an input. False if the view differs from the argument in more than axes of size 1.
bool node_read(struct node_problem *work, int input, const char *port, int index, struct view view,
               struct error *error);
bool node_read_images(struct node_problem *work, int input, const char *port, struct error *error);

// Binds an input that must have the shape of the first, as a gradient must.
bool node_read_alike(struct node_problem *work, int input, const char *port, struct view view,
                     struct error *error);

// Each binds an output, if the node has it, and gives it its shape: a reshaping of the argument's,
// or that in the node's data_format, or one of which the argument is a view.
void node_write(struct node_problem *work, int output, const char *port, const struct shape *shape);
void node_write_images(struct node_problem *work, int output, const char *port);
void node_write_view(struct node_problem *work, int output, const char *port,
                     const struct shape *shape, struct view view);

// Gives an argument the numbers of a list.
void node_set_constant(struct node_problem *work, const char *port, int index, const json_t *list);

// Sets `lack`, which follows the kind in a message, and is false. The shapes that the outputs have
// by then count, and the others are as the file declares them.
bool node_lacks(struct node_problem *work, const char *what);
