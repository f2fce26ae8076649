// A dnnprobe plug-in for layer and RMS normalisation. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --lnorm --flags=CH 128x768
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

#include "parts/offset.h"

// A row is the last dimension of src and dst. scale and shift are there with the flags C and H.
// mean and variance have one value a row: G gives them, and otherwise training asks for them.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct dnnprobe_tensor *mean = dnnprobe_find(call, "mean");
    const struct dnnprobe_tensor *variance = dnnprobe_find(call, "variance");
    const float *scale = dnnprobe_data(call, "scale"), *shift = dnnprobe_data(call, "shift");
    const bool is_given = strchr(dnnprobe_text(call, "flags"), 'G');
    const bool is_rms = strchr(dnnprobe_text(call, "flags"), 'M'); // which has no mean
    const double eps = dnnprobe_number(call, "eps", 0);
    const int last = src->rank - 1;
    const int64_t C = src->dims[last], x_step = src->strides[last], y_step = dst->strides[last];
    for (int64_t row = 0, rows = count_from(src, 0) / C; row < rows; row++) {
        const float *x = (const float *)src->data + offset(src, src, row * C);
        float *y = (float *)dst->data + offset(dst, src, row * C);
        float *m = mean ? (float *)mean->data + offset(mean, mean, row) : NULL;
        float *v = variance ? (float *)variance->data + offset(variance, variance, row) : NULL;
        double sum = 0, squares = 0;
        for (int64_t c = 0; !is_given && !is_rms && c < C; c++)
            sum += x[c * x_step];
        const double centre = is_given && m ? *m : sum / (double)C;
        for (int64_t c = 0; !is_given && c < C; c++)
            squares += (x[c * x_step] - centre) * (x[c * x_step] - centre);
        const double spread = is_given && v ? *v : squares / (double)C;
        if (m && !is_given)
            *m = (float)centre;
        if (v && !is_given)
            *v = (float)spread;
        const double factor = 1 / sqrt(spread + eps);
        for (int64_t c = 0; c < C; c++)
            y[c * y_step] = (float)((x[c * x_step] - centre) * factor * (scale ? scale[c] : 1) +
                                    (shift ? shift[c] : 0));
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dir=BWD_DW.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "lnorm",
     .run = plain,
     .handles = "flags eps statistics rank inplace strides"},
};
DNNPROBE_EXPORT(kernels)
