// A dnnprobe plug-in for matrix multiplication: dst = src wei + bia. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --matmul 128x768:768x3072
#include <dnnprobe/plugin.h>

// src is M x K, wei is K x N, and dst is M x N, all row-major. A batch comes before these sizes.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int last = dst->rank - 1;
    const int64_t batch = dst->rank == 3 ? dst->dims[0] : 1;
    const int64_t M = dst->dims[last - 1], N = dst->dims[last], K = src->dims[last];
    const float *a = src->data, *b = dnnprobe_data(call, "wei"), *bias = dnnprobe_data(call, "bia");
    float *c = dst->data;
    for (int64_t i = 0; i < batch; i++, a += M * K, b += K * N, c += M * N) {
        for (int64_t m = 0; m < M; m++) {
            for (int64_t n = 0; n < N; n++)
                c[m * N + n] = bias ? bias[n] : 0;
            for (int64_t k = 0; k < K; k++)
                for (int64_t n = 0; n < N; n++)
                    c[m * N + n] += a[m * K + k] * b[k * N + n];
        }
    }
    return NULL; // or the reason for a failure
}

// The same for u8 times s8, with each column of wei in one piece.
static const char *int8(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int last = dst->rank - 1;
    const int64_t batch = dst->rank == 3 ? dst->dims[0] : 1;
    const int64_t M = dst->dims[last - 1], N = dst->dims[last], K = src->dims[last];
    const uint8_t *a = src->data;
    const int8_t *b = dnnprobe_data(call, "wei");
    float *c = dst->data;
    for (int64_t row = 0; row < batch * M; row++) {
        for (int64_t n = 0; n < N; n++) {
            const int8_t *column = b + (row / M * N + n) * K;
            int32_t sum = 0;
            for (int64_t k = 0; k < K; k++)
                sum += a[row * K + k] * column[k];
            c[row * N + n] = (float)sum;
        }
    }
    return NULL;
}

// A case gets the first kernel whose .handles has all that it needs beyond dense f32 matrices. Any
// other case is skipped, and the reason has the word to add, such as attr-post-ops=relu.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "matmul", .run = plain, .handles = "rank=2,3 bia-dt=f32"},
    {.name = "int8",
     .op = "matmul",
     .run = int8,
     .handles = "rank=2,3 dt=u8:s8:f32 layout=wei:ba,wei:acb"},
};
DNNPROBE_EXPORT(kernels)
