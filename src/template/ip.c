// A dnnprobe plug-in for the inner product. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --ip mb32ic2048oc1000
#include <dnnprobe/plugin.h>

#include "parts/post_ops.h"

// src is N x K, wei is OC x K, and dst is N x OC. K may be several dimensions: channels and space.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int64_t N = dst->dims[0], OC = dst->dims[1];
    int64_t K = 1;
    for (int axis = 1; axis < src->rank; axis++)
        K *= src->dims[axis];
    const float *wei = dnnprobe_data(call, "wei"), *bias = dnnprobe_data(call, "bia");
    const float *x = src->data;
    float *y = dst->data;
    for (int64_t n = 0; n < N; n++) {
        for (int64_t oc = 0; oc < OC; oc++) {
            float sum = 0;
            for (int64_t k = 0; k < K; k++)
                sum += x[n * K + k] * wei[oc * K + k];
            y[n * OC + oc] = apply_post_ops(call, sum + (bias ? bias[oc] : 0), n * OC + oc);
        }
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dt=u8:s8:f32.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "ip",
     .run = plain,
     .handles = "rank bia-dt=f32 attr-post-ops=relu,relu:*,linear*,sum"},
};
DNNPROBE_EXPORT(kernels)
