// A dnnprobe plug-in for convolution. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --conv mb1ic64ih56oc64kh3ph1
#include <dnnprobe/plugin.h>
#include <math.h>

#include "parts/offset.h"
#include "parts/post_ops.h"
#include "parts/window.h"

// For G groups, src is N x (G IC) x space, wei is (G x) OC x IC x taps, and dst N x (G OC) x space.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct window window = window_of(call);
    const int64_t G = (int64_t)dnnprobe_number(call, "groups", 0), places = count_from(dst, 2);
    const int64_t IC = src->dims[1] / G, OC = dst->dims[1] / G, step = src->strides[1];
    const float *wei = dnnprobe_data(call, "wei"), *bias = dnnprobe_data(call, "bia");
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        const int64_t n = i / places / (G * OC), oc = i / places % (G * OC);
        const float *x = (const float *)src->data + n * src->strides[0] + oc / OC * IC * step;
        float sum = 0;
        for (int64_t tap = 0; tap < window.taps; tap++) {
            const int64_t at = tap_offset(&window, src, dst, i % places, tap);
            for (int64_t ic = 0; at >= 0 && ic < IC; ic++)
                sum += x[ic * step + at] * wei[(oc * IC + ic) * window.taps + tap];
        }
        const int64_t to = offset(dst, dst, i);
        ((float *)dst->data)[to] = apply_post_ops(call, sum + (bias ? bias[oc] : 0), to);
    }
    return NULL; // or the reason for a failure
}

// A scale is absent, one for all, or one for each output channel.
static float scale(const struct dnnprobe_call *call, const char *name, int64_t oc) {
    const struct dnnprobe_tensor *scales = dnnprobe_find(call, name);
    return scales ? ((const float *)scales->data)[count_from(scales, 0) > 1 ? oc : 0] : 1;
}

// dst = post_ops(sum * src_scale * wei_scale + bia) / dst_scale, rounded and saturated.
static const char *int8(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct window window = window_of(call);
    const int64_t G = (int64_t)dnnprobe_number(call, "groups", 0), places = count_from(dst, 2);
    const int64_t IC = src->dims[1] / G, OC = dst->dims[1] / G, step = src->strides[1];
    const int8_t *wei = dnnprobe_data(call, "wei");
    const float *bias = dnnprobe_data(call, "bia");
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        const int64_t n = i / places / (G * OC), oc = i / places % (G * OC);
        const uint8_t *x = (const uint8_t *)src->data + n * src->strides[0] + oc / OC * IC * step;
        int32_t sum = 0;
        for (int64_t tap = 0; tap < window.taps; tap++) {
            const int64_t at = tap_offset(&window, src, dst, i % places, tap);
            for (int64_t ic = 0; at >= 0 && ic < IC; ic++)
                sum += x[ic * step + at] * wei[(oc * IC + ic) * window.taps + tap];
        }
        const int64_t to = offset(dst, dst, i);
        float y = (float)sum * scale(call, "src_scale", 0) * scale(call, "wei_scale", oc);
        y = apply_post_ops(call, y + (bias ? bias[oc] : 0), to) / scale(call, "dst_scale", 0);
        ((uint8_t *)dst->data)[to] = (uint8_t)rintf(fminf(fmaxf(y, 0), 255));
    }
    return NULL;
}

// BWD_D reads wei and writes diff_src. BWD_W reads src and writes diff_wei; BWD_WB adds diff_bia.
static const char *gradients(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *diff_dst = dnnprobe_find(call, "diff_dst");
    const float *x = dnnprobe_data(call, "src"), *wei = dnnprobe_data(call, "wei");
    const struct dnnprobe_tensor *src = dnnprobe_find(call, x ? "src" : "diff_src");
    const struct dnnprobe_tensor *result = dnnprobe_find(call, x ? "diff_wei" : "diff_src");
    const struct window window = window_of(call);
    const int64_t G = (int64_t)dnnprobe_number(call, "groups", 0), places = count_from(diff_dst, 2);
    const int64_t IC = src->dims[1] / G, OC = diff_dst->dims[1] / G, step = src->strides[1];
    float *sums = result->data, *diff_bias = dnnprobe_data(call, "diff_bia");
    memset(sums, 0, (size_t)count_from(result, 0) * sizeof(float));
    if (diff_bias)
        memset(diff_bias, 0, (size_t)(G * OC) * sizeof(float));
    for (int64_t i = 0, count = count_from(diff_dst, 0); i < count; i++) {
        const int64_t n = i / places / (G * OC), oc = i / places % (G * OC);
        const float dy = ((const float *)diff_dst->data)[i];
        if (diff_bias)
            diff_bias[oc] += dy;
        for (int64_t tap = 0; tap < window.taps; tap++) {
            const int64_t at = tap_offset(&window, src, diff_dst, i % places, tap);
            for (int64_t ic = 0; at >= 0 && ic < IC; ic++) {
                const int64_t in_src = n * src->strides[0] + (oc / OC * IC + ic) * step + at;
                const int64_t in_wei = (oc * IC + ic) * window.taps + tap;
                sums[x ? in_wei : in_src] += dy * (x ? x[in_src] : wei[in_wei]);
            }
        }
    }
    return NULL;
}

#define SHAPES "rank groups dilation bia-dt=f32 "
#define LAYOUTS "layout=src:abx,src:axb,dst:abx,dst:axb "

// A case gets the first kernel whose .handles has all that it needs beyond the op's plain case on
// dense f32 tensors. If none has, the reason has the word to add, such as dt=bf16:bf16:bf16.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "conv",
     .run = plain,
     .handles = SHAPES LAYOUTS "attr-post-ops=relu,relu:*,linear*,sum"},
    {.name = "int8",
     .op = "conv",
     .run = int8,
     .handles = SHAPES LAYOUTS "dt=u8:s8:u8 attr-post-ops=relu,relu:*,linear* "
                               "attr-scales=src:common,wei:common,wei:per_oc,dst:common"},
    {.name = "gradients",
     .op = "conv",
     .run = gradients,
     .handles = SHAPES "dir=BWD_D,BWD_W,BWD_WB"},
};
DNNPROBE_EXPORT(kernels)
