#include "ops/table.h"

#include <string.h>

extern const struct op conv_op, deconv_op, ip_op, matmul_op, pool_op, eltwise_op, binary_op,
    reorder_op, softmax_op, lnorm_op, concat_op, bnorm_op, gnorm_op, lrn_op, reduction_op, sum_op,
    shuffle_op, prelu_op, resampling_op, rnn_op, sdpa_op, graph_as_op;

static const struct op *const ops[] = {
    &conv_op,       &deconv_op,  &ip_op,        &matmul_op,  &pool_op,    &eltwise_op,
    &binary_op,     &reorder_op, &softmax_op,   &lnorm_op,   &concat_op,  &bnorm_op,
    &gnorm_op,      &lrn_op,     &reduction_op, &sum_op,     &shuffle_op, &prelu_op,
    &resampling_op, &rnn_op,     &sdpa_op,      &graph_as_op};

static const struct op_option no_options[] = {{OPTION_NONE}};

// A driver of benchdnn's that dnnprobe lacks.
struct missing_op {
    struct op op;
    const char *tensor_options[4];
};

#define MISSING(text, ...)                                                                         \
    {                                                                                              \
        .name = (text), .example = "PROBLEM", .options = no_options, .log_names = { __VA_ARGS__ }  \
    }

static const struct missing_op missing_ops[] = {
    {MISSING("brgemm", NULL)},
    {MISSING("zeropad", "zero_pad"), {"dt", "tag"}},
    {MISSING(OP_LOGGED, NULL)},
};

// Before main, so that every program that has the table can read the ops' options.
__attribute__((constructor)) static void register_options(void) {
    for (int i = 0; i < COUNT_OF(ops); i++)
        option_register(ops[i]->options);
}

static const struct op *any_op_at(int index) {
    if (index < COUNT_OF(ops))
        return ops[index];
    index -= COUNT_OF(ops);
    return index < COUNT_OF(missing_ops) ? &missing_ops[index].op : NULL;
}

int op_count(void) {
    return COUNT_OF(ops);
}

const struct op *op_at(int index) {
    return ops[index];
}

const struct op *op_find(const char *name) {
    int index = 0;
    while (any_op_at(index) && strcmp(any_op_at(index)->name, name) != 0)
        index++;
    return any_op_at(index);
}

bool op_parse(const char *name, const struct op **op, struct error *error) {
    const char *names[COUNT_OF(ops)];
    int index = 0;
    for (int i = 0; i < COUNT_OF(ops); i++)
        names[i] = ops[i]->name;
    const bool is_known = names_parse(NAMES(names), "driver", name, &index, error);
    *op = ops[index];
    return is_known;
}

const struct op *op_for_logged(const char *primitive) {
    int index = 0;
    while (any_op_at(index) && names_find(NAMES(any_op_at(index)->log_names), primitive) < 0)
        index++;
    return any_op_at(index);
}

const char *const *op_missing_tensor_options(const struct op *op) {
    return op && !op->syntax ? ((const struct missing_op *)op)->tensor_options : NULL;
}
