// A dnnprobe plug-in for pooling. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --pool mb1ic64ih112oh56kh3sh2ph1
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

#include "parts/offset.h"
#include "parts/window.h"

// src and dst are N x C x space. avg_p divides by all taps, and avg_np by those inside the image.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct window window = window_of(call);
    const bool is_max = strcmp(dnnprobe_text(call, "alg"), "max") == 0;
    const bool counts_padding = strcmp(dnnprobe_text(call, "alg"), "avg_p") == 0;
    const int64_t C = dst->dims[1], places = count_from(dst, 2);
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        const int64_t n = i / places / C, c = i / places % C;
        const float *x = (const float *)src->data + n * src->strides[0] + c * src->strides[1];
        double most = -INFINITY, sum = 0, taps = 0;
        for (int64_t tap = 0; tap < window.taps; tap++) {
            const int64_t at = tap_offset(&window, src, dst, i % places, tap);
            taps += at >= 0 || counts_padding;
            if (at >= 0) {
                most = x[at] > most ? x[at] : most;
                sum += x[at];
            }
        }
        ((float *)dst->data)[offset(dst, dst, i)] = (float)(is_max ? most : sum / taps);
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dir=BWD_D.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "pool", .run = plain, .handles = "alg rank dilation strides"},
};
DNNPROBE_EXPORT(kernels)
