// A dnnprobe plug-in for a fused chain of graph ops. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --graph --chain=avgpool+relu mb2ic16ih14oh7kh3sh2ph1
#include <dnnprobe/plugin.h>
#include <stdbool.h>

#include "parts/offset.h"
#include "parts/window.h"

// An average pooling, and perhaps a relu. The tensors are the graph's inputs and outputs, by the
// names that they have there: for these chains, src and dst, which are N x C x space.
static const char *fused(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct window window = window_of(call);
    const bool has_relu = strcmp(dnnprobe_text(call, "chain"), "avgpool+relu") == 0;
    const int64_t places = count_from(dst, 2), size = count_from(src, 2);
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        const float *x = (const float *)src->data + i / places * size;
        double sum = 0;
        for (int64_t tap = 0; tap < window.taps; tap++) {
            const int64_t at = tap_offset(&window, src, dst, i % places, tap);
            sum += at >= 0 ? x[at] : 0;
        }
        const float mean = (float)(sum / (double)window.taps);
        ((float *)dst->data)[offset(dst, dst, i)] = has_relu && mean < 0 ? 0 : mean;
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as chain=maxpool or file=mlp.json.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "fused", .op = "graph", .run = fused, .handles = "chain=avgpool,avgpool+relu rank"},
};
DNNPROBE_EXPORT(kernels)
