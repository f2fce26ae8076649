// A dnnprobe plug-in for local response normalisation. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --lrn mb1ic32ih27
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

#include "parts/offset.h"

// dst = src / (k + alpha * the mean square of a window) ^ beta, on tensors of N x C x space. The
// window reaches (ls - 1) / 2 each way: along the channels for ACROSS, or in space for WITHIN.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const bool is_across = strcmp(dnnprobe_text(call, "alg"), "ACROSS") == 0;
    const int first = is_across ? 1 : 2, end = is_across ? 2 : src->rank;
    const int64_t ls = (int64_t)dnnprobe_number(call, "ls", 0), reach = (ls - 1) / 2;
    const double k = dnnprobe_number(call, "k", 0), alpha = dnnprobe_number(call, "alpha", 0);
    const double beta = dnnprobe_number(call, "beta", 0), taps = pow((double)ls, end - first);
    const float *x = src->data;
    for (int64_t i = 0, count = count_from(src, 0); i < count; i++) {
        struct dnnprobe_tensor window = *src; // the sizes of its part inside src
        int64_t corner = 0;
        for (int axis = 0; axis < src->rank; axis++) {
            const int64_t at = i / count_from(src, axis + 1) % src->dims[axis];
            const int64_t side = axis >= first && axis < end ? reach : 0;
            const int64_t low = at < side ? 0 : at - side;
            const int64_t high = at + side < src->dims[axis] ? at + side + 1 : src->dims[axis];
            window.dims[axis] = high - low;
            corner += low * src->strides[axis];
        }
        double squares = 0;
        for (int64_t tap = 0, inside = count_from(&window, 0); tap < inside; tap++)
            squares += pow((double)x[corner + offset(src, &window, tap)], 2);
        ((float *)dst->data)[offset(dst, src, i)] =
            (float)(x[offset(src, src, i)] / pow(k + alpha * squares / taps, beta));
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dir=BWD_D.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "lrn", .run = plain, .handles = "alg rank strides"},
};
DNNPROBE_EXPORT(kernels)
