#include "problem/work.h"

#include <stdlib.h>

#include "base/memory.h"
#include "problem/op.h"

// The wider factor decides, but an integer beside a floating-point factor is converted to that
// type.
void work_multiply(struct work *work, enum dtype first, enum dtype second) {
    const struct dtype_info *a = dtype_info(first);
    const struct dtype_info *b = dtype_info(second);
    const bool are_alike = a->is_integer == b->is_integer;
    if (are_alike ? a->bits >= b->bits : b->is_integer)
        work->product_types |= 1U << first;
    if (are_alike ? b->bits >= a->bits : a->is_integer)
        work->product_types |= 1U << second;
}

void work_read_share(struct work *work, const struct signature *signature, const char *port,
                     double share) {
    const int place = signature_find(signature, port, 0);
    if (place >= 0 && !signature->at[place].is_output)
        work->used[place] *= share;
}

// A stride of zero gives all elements along its axis one place.
static double distinct_share(const struct argument *argument) {
    double share = 1;
    for (int axis = 0; axis < argument->strides.rank; axis++) {
        if (!argument->strides.dims[axis] && argument->shape.dims[axis])
            share /= (double)argument->shape.dims[axis];
    }
    return share;
}

// A sum post-op with a scale of 0 need not read dst.
static bool is_needed(const struct problem *problem, const struct argument *argument) {
    if (argument_is(argument, PORT_OLD_DST)) {
        bool is_added = false;
        for (int i = 0; i < problem->post_ops.count; i++) {
            const struct post_op *post_op = &problem->post_ops.at[i];
            is_added = is_added || (post_op->algorithm == ALG_SUM && post_op->scale != 0);
        }
        return is_added;
    }
    return !argument_is(argument, PORT_INTERMEDIATE) && !argument_is(argument, PORT_REDUCTIONS) &&
           (problem_is_forward(problem) || !argument_has(argument, PORT_IS_FORWARD_ONLY));
}

void work_count(const struct problem *problem, const struct signature *signature,
                struct work *work) {
    const struct op *op = problem->op;
    // What a sparse kernel touches of its dense tensors depends on the data.
    *work = (struct work){.operations = op_operations(problem),
                          .fpmath = problem_fpmath_mode(problem),
                          .used = memory_new((size_t)signature->count + 1, sizeof *work->used),
                          .is_unknown = problem_is_sparse(problem)};
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        work->used[i] = is_needed(problem, argument) ? distinct_share(argument) : 0;
    }
    if (op->summation) {
        const struct summation summation = op->summation(problem);
        const struct argument *source = signature_get(signature, summation.source, 0);
        const struct argument *weights = signature_get(signature, summation.weights, 0);
        if (source && weights)
            work_multiply(work, source->dtype, weights->dtype);
    }
    if (op->trim_work)
        op->trim_work(problem, signature, work);
}

void work_free(struct work *work) {
    free(work->used);
    *work = (struct work){0};
}
