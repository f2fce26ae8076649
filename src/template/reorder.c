// A dnnprobe plug-in for changes of layout and type. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --reorder --stag=abx --dtag=axb 1x64x56x56
#include <dnnprobe/plugin.h>
#include <math.h>

#include "parts/offset.h"
#include "parts/types.h"

// src and dst have the same sizes, and differ in their strides.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const float *x = src->data;
    float *y = dst->data;
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++)
        y[offset(dst, dst, i)] = x[offset(src, dst, i)];
    return NULL; // or the reason for a failure
}

// Scales and zero points have dst's rank, and are broadcast. Any of them may be absent.
static const char *convert(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct dnnprobe_tensor *src_scale = dnnprobe_find(call, "src_scale");
    const struct dnnprobe_tensor *dst_scale = dnnprobe_find(call, "dst_scale");
    const struct dnnprobe_tensor *src_zero = dnnprobe_find(call, "src_zero_point");
    const struct dnnprobe_tensor *dst_zero = dnnprobe_find(call, "dst_zero_point");
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        double x = load(src, offset(src, dst, i));
        x -= src_zero ? load(src_zero, offset(src_zero, dst, i)) : 0;
        x *= src_scale ? load(src_scale, offset(src_scale, dst, i)) : 1;
        x /= dst_scale ? load(dst_scale, offset(dst_scale, dst, i)) : 1;
        store(dst, offset(dst, dst, i),
              dst_zero ? x + load(dst_zero, offset(dst_zero, dst, i)) : x);
    }
    return NULL;
}

// A case gets the first kernel whose .handles has all that it needs beyond the op's plain case on
// dense f32 tensors. If none has, the reason has the word to add, such as attr-post-ops=sum.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "reorder", .run = plain, .handles = "strides"},
    {.name = "convert",
     .op = "reorder",
     .run = convert,
     .handles = "strides sdt=f32,bf16,f16,s32,s8,u8 ddt=f32,bf16,f16,s32,s8,u8 "
                "attr-scales=*:common,*:per_dim_? attr-zero-points=*:common,*:per_dim_?"},
};
DNNPROBE_EXPORT(kernels)
