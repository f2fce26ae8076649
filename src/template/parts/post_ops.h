// Applies the post-ops relu, linear and sum to the result that goes to offset `at` of dst.
static float apply_post_ops(const struct dnnprobe_call *call, float x, int64_t at);

static float apply_post_ops(const struct dnnprobe_call *call, float x, int64_t at) {
    for (int i = 0; i < call->post_op_count; i++) {
        const struct dnnprobe_post_op *op = call->post_ops[i];
        if (strcmp(op->name, "relu") == 0)
            x = x > 0 ? x : op->alpha * x;
        else if (strcmp(op->name, "linear") == 0)
            x = op->alpha * x + op->beta;
        else // what dst held before
            x += ((const float *)op->operand->data)[at];
    }
    return x;
}
