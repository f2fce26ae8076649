// A dnnprobe plug-in for a leaky relu with learned slopes. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --prelu 1x64x28x28:1x64x1x1
#include <dnnprobe/plugin.h>

#include "parts/offset.h"

// src and dst have the same sizes. wei has their rank, and is broadcast along its dimensions of 1.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const float *slopes = wei->data;
    float *y = dst->data;
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        const float x = ((const float *)src->data)[offset(src, dst, i)];
        y[offset(dst, dst, i)] = x > 0 ? x : x * slopes[offset(wei, dst, i)];
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dir=BWD_DW.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "prelu", .run = plain, .handles = "strides"},
};
DNNPROBE_EXPORT(kernels)
