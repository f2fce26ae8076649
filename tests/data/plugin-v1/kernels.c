// A plug-in for the first version of plugin.h, a copy of which lies beside it. Neither file may
// ever change. Its kernel reads every member that dnnprobe fills, and declines or fails if one is
// not where that header has it.
#include <dnnprobe/plugin.h>
#include <stdlib.h>

static const char *setup(struct dnnprobe_call *call) {
    struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct dnnprobe_parameter *mask = dnnprobe_find_parameter(call, "bia_mask");
    if (call->struct_size < sizeof *call || wei->struct_size < sizeof *wei ||
        mask->struct_size < sizeof *mask || strcmp(call->op, "matmul") != 0 || call->stream)
        return "the call has changed";
    if (wei->rank != 2 || wei->type != DNNPROBE_S8 || dst->type != DNNPROBE_F32 ||
        dnnprobe_find(call, "src")->type != DNNPROBE_U8 || !(dst->flags & DNNPROBE_OUTPUT) ||
        !(wei->flags & DNNPROBE_CONSTANT) || !(wei->flags & DNNPROBE_FREE_LAYOUT))
        return "the tensors have changed";
    if (strcmp(dnnprobe_text(call, "dt"), "u8:s8:f32") != 0 || mask->count != 1 ||
        dnnprobe_number(call, "bia_mask", 0) != 2)
        return "the parameters have changed";
    wei->strides[0] = 1;
    wei->strides[1] = wei->dims[0] + 3;
    call->prepared_bytes = (size_t)(wei->dims[0] * wei->dims[1]);
    call->scratch_bytes = (size_t)wei->dims[1] * sizeof(int32_t);
    call->state = malloc(sizeof(float));
    return NULL;
}

static const char *prepare(struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    int8_t *packed = call->prepared;
    for (int64_t k = 0; k < wei->dims[0]; k++) {
        for (int64_t n = 0; n < wei->dims[1]; n++)
            *packed++ = ((const int8_t *)wei->data)[k + n * wei->strides[1]];
    }
    *(float *)call->state = *(const float *)dnnprobe_data(call, "wei_scale");
    return NULL;
}

static float apply(const struct dnnprobe_post_op *post_op, float value, int64_t m, int64_t n) {
    const struct dnnprobe_tensor *operand = post_op->operand;
    if (strcmp(post_op->name, "linear") == 0)
        return value * post_op->alpha + post_op->beta;
    const int64_t at = m % operand->dims[0] * operand->strides[0] + n * operand->strides[1];
    const float other = ((const float *)operand->data)[at];
    if (strcmp(post_op->text, "sum:0.5") == 0)
        return value + post_op->alpha * other;
    if (post_op->condition)
        return ((const int8_t *)post_op->condition->data)[at] ? value : other;
    return value + other;
}

static const char *run(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const float *bias = dnnprobe_data(call, "bia");
    const int64_t K = src->dims[1], N = dst->dims[1];
    int32_t *sums = call->scratch;
    if ((uintptr_t)src->data % 32 || (uintptr_t)sums % 64 || (uintptr_t)call->prepared % 64)
        return "the alignment has changed";
    for (int64_t m = 0; m < dst->dims[0]; m++) {
        for (int64_t n = 0; n < N; n++) {
            sums[n] = 0;
            for (int64_t k = 0; k < K; k++)
                sums[n] += ((const uint8_t *)src->data)[m * K + k] *
                           ((const int8_t *)call->prepared)[k * N + n];
            float value = (float)sums[n] * *(const float *)call->state + bias[n];
            for (int i = 0; i < call->post_op_count; i++)
                value = apply(call->post_ops[i], value, m, n);
            ((float *)dst->data)[m * N + n] = value;
        }
    }
    return NULL;
}

static void release(struct dnnprobe_call *call) {
    free(call->state);
}

static const char *decline(struct dnnprobe_call *call) {
    return call->op;
}

#define HANDLES                                                                                    \
    "dt=u8:s8:f32 bia-dt=f32 attr-scales=wei:common "                                              \
    "attr-post-ops=linear:*,sum:0.5,add:f32:per_oc,select:f32.3"

static const struct dnnprobe_kernel kernels[] = {
    {"declines", "matmul", run, HANDLES, NULL, decline, NULL, NULL, 0, DNNPROBE_HOST},
    {"first", "matmul", run, HANDLES, "accumulator=f32", setup, prepare, release, 32,
     DNNPROBE_HOST},
};
DNNPROBE_EXPORT(kernels)
