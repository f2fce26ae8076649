#include "op/op.h"

#include <inttypes.h>
#include <string.h>

#include "graph/graph.h"

extern const struct op conv_op, deconv_op, ip_op, matmul_op, pool_op, eltwise_op, binary_op,
    reorder_op, graph_driver_op;

static const struct op *const ops[] = {&conv_op,   &deconv_op,  &ip_op,
                                       &matmul_op, &pool_op,    &eltwise_op,
                                       &binary_op, &reorder_op, &graph_driver_op};

static const struct driver_option no_options[] = {{OPTION_NONE}};

#define UNSUPPORTED(text)                                                                          \
    {                                                                                              \
        { .name = (text), .example = "PROBLEM", .options = no_options }                            \
    }
static const struct op unsupported_ops[] = {
    UNSUPPORTED("bnorm"),   UNSUPPORTED("brgemm"),    UNSUPPORTED("concat"),
    UNSUPPORTED("gnorm"),   UNSUPPORTED("lnorm"),     UNSUPPORTED("lrn"),
    UNSUPPORTED("prelu"),   UNSUPPORTED("reduction"), UNSUPPORTED("resampling"),
    UNSUPPORTED("rnn"),     UNSUPPORTED("sdpa"),      UNSUPPORTED("shuffle"),
    UNSUPPORTED("softmax"), UNSUPPORTED("sum"),       UNSUPPORTED("zeropad"),
    UNSUPPORTED(OP_LOGGED),
};

int op_count(void) {
    return COUNT_OF(ops);
}

const struct op *op_at(int index) {
    return ops[index];
}

const struct op *op_find(const char *name) {
    for (int i = 0; i < COUNT_OF(ops); i++) {
        if (strcmp(ops[i]->driver.name, name) == 0)
            return ops[i];
    }
    for (int i = 0; i < COUNT_OF(unsupported_ops); i++) {
        if (strcmp(unsupported_ops[i].driver.name, name) == 0)
            return &unsupported_ops[i];
    }
    return NULL;
}

bool op_broadcast(struct shape *dst, const struct shape *other, int64_t count, const char *kind,
                  const char *name, struct error *error) {
    for (int axis = 0; axis < count; axis++) {
        if (dst->dims[axis] == 1)
            dst->dims[axis] = other->dims[axis];
        else if (other->dims[axis] != 1 && other->dims[axis] != dst->dims[axis])
            return FAIL(error,
                        "%s %d is %" PRId64 " in src but %" PRId64
                        " in %s; they must be equal, or one must be 1",
                        kind, axis, dst->dims[axis], other->dims[axis], name);
    }
    return true;
}

double op_operations(const struct problem *problem) {
    return op_of(problem)->operations ? op_of(problem)->operations(problem) : 0;
}

bool op_has_direction(const struct problem *problem, struct error *error) {
    return problem->direction <= BWD_D ||
           FAIL(error, "--%s has no weights, so its only backward direction is BWD_D",
                problem->driver->name);
}

static bool has_unsupported_words(const struct problem *problem, struct outcome *outcome) {
    if (strcmp(problem->driver->name, OP_LOGGED) == 0)
        return !outcome_skip(outcome, SKIP_OWN_LIMIT, "no driver can spell this logged call");
    if (!problem->driver->syntax)
        return !outcome_skip(outcome, SKIP_OWN_LIMIT, "there is no --%s driver",
                             problem->driver->name);
    const char *option = option_first_unsupported(problem);
    if (option)
        return !outcome_skip(outcome, SKIP_OWN_LIMIT, "--%s is not supported", option);
    for (int i = 0; i < QUANTIZED_COUNT; i++) {
        if (problem->scales.of[i].mask.policy >= POLICY_MX)
            return !outcome_skip(outcome, SKIP_OWN_LIMIT,
                                 "--attr-scales with mx or dynamic_fp is not supported");
    }
    return false;
}

bool op_is_unsupported(const struct problem *problem, struct outcome *outcome) {
    return has_unsupported_words(problem, outcome) ||
           (op_of(problem)->is_unsupported && op_of(problem)->is_unsupported(problem, outcome));
}

void op_name_image_axes(const struct argument *output, const char *names[MAX_RANK]) {
    static const char *const space[] = {"x position", "y position", "z position"};
    const int64_t rank = output->shape.rank;
    for (int axis = 0; axis < rank; axis++)
        names[axis] = axis == 0   ? "image"
                      : axis == 1 ? "channel"
                      : rank > 5  ? "position"
                                  : space[rank - 1 - axis];
}

void op_name_axes_by_place(const struct argument *output, const char *names[MAX_RANK]) {
    static const char *const places[] = {"1st-dimension value", "2nd-dimension value",
                                         "3rd-dimension value", "4th-dimension value",
                                         "5th-dimension value", "6th-dimension value"};
    for (int axis = 0; axis < output->shape.rank; axis++)
        names[axis] = axis < COUNT_OF(places) ? places[axis] : "position";
}

double op_estimate_cost(const struct problem *problem) {
    struct signature signature;
    struct error ignored;
    op_declare(problem, &signature, &ignored);
    double taps = 1;
    for (int i = 0;
         problem->driver->window_kind == WINDOW_POOLING && problem->window.rank && i < SPATIAL_AXES;
         i++)
        taps *= (double)problem->window.axes[i].kernel;
    return op_operations(problem) +
           taps * (signature_bytes(&signature, false) + signature_bytes(&signature, true));
}

bool op_open(const struct problem *problem, struct signature *signature, struct error *error) {
    signature->count = 0;
    signature->shares_output = 0;
    signature->stored = NULL;
    signature->graph = NULL;
    signature->inner_bytes = 0;
    signature->warning[0] = '\0';
    // What is not built has rules of its own for shapes.
    struct outcome ignored;
    if (has_unsupported_words(problem, &ignored))
        return true;
    const struct post_ops *post_ops = &problem->post_ops;
    for (int i = post_ops_find(post_ops, ALG_DEPTHWISE), seen = 0; i >= 0 && i < post_ops->count;
         i++) {
        seen += post_ops->at[i].algorithm == ALG_DEPTHWISE;
        if (seen > 1 || !problem->window.rank ||
            problem->driver->window_kind != WINDOW_CONVOLUTION || !problem_is_forward(problem))
            return FAIL(error, "only a forward convolution takes a dw post-op, and only one");
    }
    return op_of(problem)->declare(problem, signature, error) &&
           framework_declare(problem, signature, error);
}

void op_close(struct signature *signature) {
    graph_free(signature->graph);
    signature->graph = NULL;
}

bool op_declare(const struct problem *problem, struct signature *signature, struct error *error) {
    const bool ok = op_open(problem, signature, error);
    op_close(signature);
    return ok;
}
