// A dnnprobe plug-in for transposed convolution. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --deconv mb1ic32ih14oc16oh28kh4sh2ph1
#include <dnnprobe/plugin.h>

#include "parts/offset.h"
#include "parts/post_ops.h"
#include "parts/window.h"

// src is N x (G IC) x space, wei is (G x) OC x IC x taps, and dst is N x (G OC) x space, for G
// groups. The window slides over dst, and has one place for each position of src.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct window window = window_of(call);
    const int64_t G = (int64_t)dnnprobe_number(call, "groups", 0);
    const int64_t IC = src->dims[1] / G, OC = dst->dims[1] / G;
    const int64_t places = count_from(src, 2), size = count_from(dst, 2);
    const float *wei = dnnprobe_data(call, "wei"), *bias = dnnprobe_data(call, "bia");
    const float *x = src->data;
    for (int64_t plane = 0; plane < dst->dims[0] * G * OC; plane++) {
        const int64_t oc = plane % (G * OC), first = plane / OC * IC * places;
        float *y = (float *)dst->data + plane * size;
        memset(y, 0, (size_t)size * sizeof(float));
        for (int64_t place = 0; place < places; place++) {
            const float *channels = x + offset(src, src, first + place);
            for (int64_t tap = 0; tap < window.taps; tap++) {
                const int64_t at = tap_offset(&window, dst, src, place, tap);
                for (int64_t ic = 0; at >= 0 && ic < IC; ic++)
                    y[at] +=
                        channels[ic * src->strides[1]] * wei[(oc * IC + ic) * window.taps + tap];
            }
        }
        for (int64_t i = 0; i < size; i++)
            y[i] = apply_post_ops(call, y[i] + (bias ? bias[oc] : 0), plane * size + i);
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dir=BWD_D.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "deconv",
     .run = plain,
     .handles = "rank groups dilation bia-dt=f32 layout=src:abx,src:axb "
                "attr-post-ops=relu,relu:*,linear*"},
};
DNNPROBE_EXPORT(kernels)
