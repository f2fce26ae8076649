// A dnnprobe plug-in for group normalisation. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --gnorm --flags=CH g8mb2ic64ih28
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

#include "parts/offset.h"

// src and dst are N x C x space. scale and shift have C values, with the flags C and H. mean and
// variance are N x groups: the flag G gives them, and otherwise training asks for them.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const float *scale = dnnprobe_data(call, "scale"), *shift = dnnprobe_data(call, "shift");
    float *mean = dnnprobe_data(call, "mean"), *variance = dnnprobe_data(call, "variance");
    const float *x = src->data;
    float *y = dst->data;
    const bool is_given = strchr(dnnprobe_text(call, "flags"), 'G');
    const int64_t G = (int64_t)dnnprobe_number(call, "groups", 0), C = src->dims[1];
    const int64_t space = count_from(src, 2), size = C / G * space;
    for (int64_t group = 0; group < src->dims[0] * G; group++) {
        const int64_t first = group * size, end = first + size;
        double sum = 0, squares = 0;
        for (int64_t i = first; !is_given && i < end; i++)
            sum += x[offset(src, src, i)];
        const double centre = is_given ? mean[group] : sum / (double)size;
        for (int64_t i = first; !is_given && i < end; i++)
            squares += pow(x[offset(src, src, i)] - centre, 2);
        const double spread = is_given ? variance[group] : squares / (double)size;
        if (mean && !is_given) {
            mean[group] = (float)centre;
            variance[group] = (float)spread;
        }
        const double factor = 1 / sqrt(spread + dnnprobe_number(call, "eps", 0));
        for (int64_t i = first; i < end; i++) {
            const int64_t c = i / space % C;
            const double normal = (x[offset(src, src, i)] - centre) * factor;
            y[offset(dst, src, i)] =
                (float)(normal * (scale ? scale[c] : 1) + (shift ? shift[c] : 0));
        }
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dir=BWD_DW.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "gnorm",
     .run = plain,
     .handles = "flags statistics rank inplace strides"},
};
DNNPROBE_EXPORT(kernels)
