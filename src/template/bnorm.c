// A dnnprobe plug-in for batch normalisation. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --bnorm --flags=CH mb2ic64ih28
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

#include "parts/offset.h"

// src and dst are N x C x space. scale and shift are there with the flags C and H. mean and
// variance have one value a channel: the flag G gives them, and otherwise training asks for them.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const float *scale = dnnprobe_data(call, "scale"), *shift = dnnprobe_data(call, "shift");
    float *mean = dnnprobe_data(call, "mean"), *variance = dnnprobe_data(call, "variance");
    const bool is_given = strchr(dnnprobe_text(call, "flags"), 'G');
    const bool has_relu = strchr(dnnprobe_text(call, "flags"), 'R');
    const double eps = dnnprobe_number(call, "eps", 0);
    struct dnnprobe_tensor channel = *src; // the sizes of one channel of all images
    channel.dims[1] = 1;
    const int64_t count = count_from(&channel, 0);
    for (int64_t c = 0; c < src->dims[1]; c++) {
        const float *x = (const float *)src->data + c * src->strides[1];
        float *y = (float *)dst->data + c * dst->strides[1];
        double sum = 0, squares = 0;
        for (int64_t i = 0; !is_given && i < count; i++)
            sum += x[offset(src, &channel, i)];
        const double centre = is_given ? mean[c] : sum / (double)count;
        for (int64_t i = 0; !is_given && i < count; i++)
            squares += pow(x[offset(src, &channel, i)] - centre, 2);
        const double spread = is_given ? variance[c] : squares / (double)count;
        if (mean && !is_given) {
            mean[c] = (float)centre;
            variance[c] = (float)spread;
        }
        const double factor = (scale ? scale[c] : 1) / sqrt(spread + eps);
        for (int64_t i = 0; i < count; i++) {
            double value = (x[offset(src, &channel, i)] - centre) * factor + (shift ? shift[c] : 0);
            y[offset(dst, &channel, i)] = has_relu && value < 0 ? 0 : (float)value;
        }
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dir=BWD_DW. The pattern leaves out the flag A,
// which is spelled last.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "bnorm",
     .run = plain,
     .handles = "flags=default,*[GCHR] statistics rank inplace strides"},
};
DNNPROBE_EXPORT(kernels)
