#include "kernel.h"

#include <dnnprobe/plugin.h>

// It is not inlined, so that both callers run the same machine code.
__attribute__((noinline)) void plain_gemm(int64_t M, int64_t N, int64_t K, const float *restrict a,
                                          const float *restrict b, float *restrict c) {
    for (int64_t m = 0; m < M; m++) {
        for (int64_t n = 0; n < N; n++) {
            float sum = 0;
            for (int64_t k = 0; k < K; k++)
                sum += a[m * K + k] * b[k * N + n];
            c[m * N + n] = sum;
        }
    }
}

static const char *run(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    plain_gemm(src->dims[0], wei->dims[1], src->dims[1], src->data, wei->data,
               dnnprobe_data(call, "dst"));
    return NULL;
}

static const struct dnnprobe_kernel kernels[] = {{.name = "plain", .op = "matmul", .run = run}};
DNNPROBE_EXPORT(kernels)
