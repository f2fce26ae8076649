#include "product.h"

static struct matrices last_axes(const struct dnnprobe_tensor *tensor) {
    if (!tensor)
        return (struct matrices){0};
    const int last = tensor->rank - 1;
    return (struct matrices){tensor, tensor->dims[last - 1], tensor->dims[last],
                             tensor->strides[last - 1], tensor->strides[last]};
}

// The axes after the first must be dense, and in their order.
static struct matrices flattened(const struct dnnprobe_tensor *tensor) {
    int64_t columns = 1;
    for (int axis = 1; axis < tensor->rank; axis++)
        columns *= tensor->dims[axis];
    return (struct matrices){tensor, tensor->dims[0], columns, tensor->strides[0],
                             tensor->strides[tensor->rank - 1]};
}

static struct matrices transposed(struct matrices matrices) {
    return (struct matrices){matrices.tensor, matrices.columns, matrices.rows,
                             matrices.column_stride, matrices.row_stride};
}

static bool is_row_major(const struct matrices *matrices) {
    return matrices->rows == 0 || matrices->columns == 0 ||
           ((matrices->columns == 1 || matrices->column_stride == 1) &&
            (matrices->rows == 1 || matrices->row_stride >= matrices->columns));
}

bool product_is_transposed(const struct matrices *matrices) {
    return !is_row_major(matrices);
}

int64_t product_leading_dimension(const struct matrices *matrices) {
    const struct matrices stored = is_row_major(matrices) ? *matrices : transposed(*matrices);
    const int64_t least = stored.columns > 1 ? stored.columns : 1;
    return stored.rows > 1 && stored.row_stride > least ? stored.row_stride : least;
}

static void describe_matmul(const struct dnnprobe_call *call, struct product *product) {
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    product->a = last_axes(dnnprobe_find(call, "src"));
    product->b = last_axes(dnnprobe_find(call, "wei"));
    product->c = last_axes(dst);
    product->bias = last_axes(dnnprobe_find(call, "bia"));
    product->batch_rank = dst->rank - 2;
    for (int axis = 0; axis < product->batch_rank; axis++)
        product->batches *= dst->dims[axis];
}

static void describe_inner_product(const struct dnnprobe_call *call, struct product *product) {
    const struct dnnprobe_tensor *bias = dnnprobe_find(call, "bia");
    if (dnnprobe_find(call, "diff_src")) {
        product->a = flattened(dnnprobe_find(call, "diff_dst"));
        product->b = flattened(dnnprobe_find(call, "wei"));
        product->c = flattened(dnnprobe_find(call, "diff_src"));
    } else if (dnnprobe_find(call, "diff_wei")) {
        product->a = product->summed = transposed(flattened(dnnprobe_find(call, "diff_dst")));
        product->b = flattened(dnnprobe_find(call, "src"));
        product->c = flattened(dnnprobe_find(call, "diff_wei"));
        product->diff_bias = dnnprobe_find(call, "diff_bia");
    } else {
        product->a = flattened(dnnprobe_find(call, "src"));
        product->b = transposed(flattened(dnnprobe_find(call, "wei")));
        product->c = flattened(dnnprobe_find(call, "dst"));
        product->bias = bias ? transposed(flattened(bias)) : (struct matrices){0};
    }
}

static const char *check_matrices(const struct matrices *matrices) {
    const struct matrices other = transposed(*matrices);
    if (!is_row_major(matrices) && !is_row_major(&other))
        return "a GEMM needs dense rows or dense columns in each matrix";
    if (matrices->rows > INT32_MAX || matrices->columns > INT32_MAX ||
        product_leading_dimension(matrices) > INT32_MAX)
        return "a GEMM's sizes must fit in 32 bits";
    return NULL;
}

const char *product_describe(const struct dnnprobe_call *call, struct product *product) {
    *product = (struct product){
        .batches = 1,
        .scales = {dnnprobe_find(call, "src_scale"), dnnprobe_find(call, "wei_scale")}};
    if (dnnprobe_find(call, "diff_dst") &&
        (product->scales[0] || product->scales[1] || call->post_op_count))
        return "its gradients take no scales or post-ops";
    if (strcmp(call->op, "ip") == 0)
        describe_inner_product(call, product);
    else
        describe_matmul(call, product);
    for (int i = 0; i < call->post_op_count; i++) {
        const struct dnnprobe_post_op *sum = call->post_ops[i];
        if (i > 0 || sum->beta != 0 || sum->operand->type != dnnprobe_find(call, "dst")->type)
            return "a GEMM adds dst once, as it is";
        product->beta = sum->alpha;
    }
    // A column-major result is the row-major product of the transposed factors.
    if (product_is_transposed(&product->c)) {
        const struct matrices a = product->a;
        if (product->c.tensor->type == DNNPROBE_S32)
            return "this GEMM needs dense rows in its result";
        product->a = transposed(product->b);
        product->b = transposed(a);
        product->c = transposed(product->c);
        product->bias = transposed(product->bias);
    }
    const char *reason = check_matrices(&product->a);
    reason = reason ? reason : check_matrices(&product->b);
    return reason ? reason : check_matrices(&product->c);
}

void *product_matrix(const struct product *product, const struct matrices *matrices,
                     int64_t batch) {
    static const int bytes[] = {[DNNPROBE_F64] = 8,  [DNNPROBE_F32] = 4, [DNNPROBE_S32] = 4,
                                [DNNPROBE_BF16] = 2, [DNNPROBE_S8] = 1,  [DNNPROBE_U8] = 1};
    const struct dnnprobe_tensor *tensor = matrices->tensor;
    const int64_t *batches = product->c.tensor->dims;
    int64_t offset = 0;
    for (int axis = product->batch_rank - 1; axis >= 0; batch /= batches[axis--])
        offset += batch % batches[axis] % tensor->dims[axis] * tensor->strides[axis];
    return (char *)tensor->data + offset * bytes[tensor->type];
}
