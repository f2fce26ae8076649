#include "backend/onednn/limits/small_ops.h"

bool limits_has_source_layout(const struct refusal *refusal) {
    return !argument_is_free(&refusal->signature->at[0]) ||
           INVALID(refusal, "%s needs the layout of src, so its tag cannot be any",
                   refusal->problem->op->name);
}

bool limits_has_no_post_ops(const struct refusal *refusal) {
    return !refusal->problem->post_ops.count ||
           UNSUPPORTED(refusal, "%s takes no post-ops", refusal->problem->op->name);
}

bool limits_post_ops_are_plain(const struct refusal *refusal) {
    const struct post_ops *post_ops = &refusal->problem->post_ops;
    const char *op = refusal->problem->op->name;
    if (has_post_op(refusal, ALG_PRELU))
        return UNSUPPORTED(refusal, "%s takes only eltwise, binary and sum post-ops", op);
    for (const struct post_op *sum = post_ops->at; sum < post_ops->at + post_ops->count; sum++) {
        if (sum->algorithm == ALG_SUM &&
            (sum->zero_point || (sum->dtype && sum->dtype != refusal->dst)))
            return UNSUPPORTED(refusal, "%s takes a sum with no zero point or type of its own", op);
    }
    return true;
}

bool limits_small_op_fits_cpu(const struct refusal *refusal) {
    return limits_has_no_fp4(refusal) && limits_isa_has_all_types(refusal);
}

bool limits_small_op_fits_gpu(const struct refusal *refusal) {
    return limits_has_whole_bytes(refusal) && limits_gpu_rank_fits(refusal);
}
