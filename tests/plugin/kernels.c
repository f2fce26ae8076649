// The plug-in's kernels, which all run alike.
#include "work.h"

#define ATTRIBUTES                                                                                 \
    "attr-scales attr-zero-points attr-post-ops attr-fpmath attr-acc-mode attr-deterministic "     \
    "attr-dropout attr-rounding-mode attr-precomputed-reductions attr-scratchpad rank empty "      \
    "strides "
#define CONVOLUTION "dir dt bia-dt alg groups dilation"
#define NORM "dir dt flags inplace statistics"

#define OPS(OP)                                                                                    \
    OP(conv, conv, CONVOLUTION)                                                                    \
    OP(deconv, conv, CONVOLUTION)                                                                  \
    OP(ip, ip, "dir dt bia-dt")                                                                    \
    OP(matmul, matmul, "dt bia-dt bia_mask broadcast encoding")                                    \
    OP(pool, pool, "dir dt alg dilation")                                                          \
    OP(eltwise, eltwise, "dir dt alg alpha beta inplace")                                          \
    OP(binary, binary, "sdt ddt alg broadcast inplace")                                            \
    OP(reorder, reorder, "sdt ddt")                                                                \
    OP(softmax, softmax, "dir sdt ddt alg axis inplace")                                           \
    OP(lnorm, norm, NORM " ss_dt eps")                                                             \
    OP(bnorm, norm, NORM)                                                                          \
    OP(gnorm, norm, NORM)                                                                          \
    OP(concat, concat, "sdt ddt axis inputs")                                                      \
    OP(lrn, lrn, "dir dt alg")                                                                     \
    OP(reduction, reduction, "sdt ddt alg p eps")                                                  \
    OP(sum, sum, "sdt ddt scales inplace")                                                         \
    OP(shuffle, shuffle, "dir dt group axis")                                                      \
    OP(prelu, prelu, "dir sdt")                                                                    \
    OP(resampling, resampling, "dir sdt ddt alg")                                                  \
    OP(rnn, rnn,                                                                                   \
       "prop cfg alg with-peephole with-projection scaling scaling-proj direction activation "     \
       "alpha states flags")                                                                       \
    OP(sdpa, sdpa, "dir dt mdt mask mask-dims scale scores-dt alg gqa statistics")

static _Thread_local struct block {
    struct block *next;
    double data[];
} * blocks;

void *allocate(int64_t count, size_t size) {
    struct block *block = calloc(1, sizeof *block + (size_t)count * size);
    if (!block)
        abort();
    block->next = blocks;
    blocks = block;
    return block->data;
}

static void free_blocks(void) {
    while (blocks) {
        struct block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

static const char *run(const struct dnnprobe_call *call, compute *op) {
    struct work work = {call, allocate(call->tensor_count, sizeof *work.arrays)};
    for (int i = 0; i < call->tensor_count; i++) {
        struct dnnprobe_tensor inputs_only = *call->tensors[i];
        if (inputs_only.flags & DNNPROBE_OUTPUT)
            inputs_only.data = NULL;
        work.arrays[i] = array_load(&inputs_only);
        work.arrays[i].tensor = call->tensors[i];
        work.arrays[i].dims = call->tensors[i]->dims;
    }
    op(&work);
    const struct array *result = work.arrays;
    while (!(result->tensor->flags & DNNPROBE_OUTPUT))
        result++;
    apply_attributes(&work, result, array_find(&work, "dw_wei") ? "attr_post_op_dw_dst" : "dst");
    for (const struct array *array = result; array < work.arrays + call->tensor_count; array++) {
        if (!(array->tensor->flags & DNNPROBE_OUTPUT))
            continue;
        round_stochastically(&work, array);
        array_store(array);
    }
    free_blocks();
    return NULL;
}

#define DEFINE_RUN(name, op, claims)                                                               \
    static const char *run_##name(const struct dnnprobe_call *call) {                              \
        return run(call, compute_##op);                                                            \
    }
OPS(DEFINE_RUN)

#define KERNEL(name, op, claims) {"complete", #name, run_##name, ATTRIBUTES claims},
static const struct dnnprobe_kernel kernels[] = {OPS(KERNEL)};
DNNPROBE_EXPORT(kernels)
