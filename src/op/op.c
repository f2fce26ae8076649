#include "op/op.h"

#include <string.h>

extern const struct op conv_op;
extern const struct op matmul_op;

static const struct op *const ops[] = {&conv_op, &matmul_op};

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
    return NULL;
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

double op_estimate_cost(const struct problem *problem) {
    struct signature signature;
    struct error ignored;
    op_declare(problem, &signature, &ignored);
    return op_of(problem)->operations(problem) + signature_bytes(&signature, false) +
           signature_bytes(&signature, true);
}

bool op_declare(const struct problem *problem, struct signature *signature, struct error *error) {
    signature->count = 0;
    return op_of(problem)->declare(problem, signature, error);
}
