#include "ops/table.h"

#include <string.h>

extern const struct op conv_op, deconv_op, ip_op, matmul_op, pool_op, eltwise_op, binary_op,
    reorder_op, graph_as_op;

static const struct op *const ops[] = {&conv_op,    &deconv_op, &ip_op,      &matmul_op,  &pool_op,
                                       &eltwise_op, &binary_op, &reorder_op, &graph_as_op};

static const struct op_option no_options[] = {{OPTION_NONE}};

#define UNSUPPORTED(text)                                                                          \
    { .name = (text), .example = "PROBLEM", .options = no_options }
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
        if (strcmp(ops[i]->name, name) == 0)
            return ops[i];
    }
    for (int i = 0; i < COUNT_OF(unsupported_ops); i++) {
        if (strcmp(unsupported_ops[i].name, name) == 0)
            return &unsupported_ops[i];
    }
    return NULL;
}
