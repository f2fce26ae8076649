// A dnnprobe plug-in for softmax. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --softmax --axis=3 1x12x128x128
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

#include "parts/offset.h"

// src and dst have the same sizes. A row runs along the dimension "axis".
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int axis = (int)dnnprobe_number(call, "axis", 0);
    const bool is_log = strcmp(dnnprobe_text(call, "alg"), "LOGSOFTMAX") == 0;
    const int64_t length = src->dims[axis], inner = count_from(src, axis + 1);
    const int64_t x_step = src->strides[axis], y_step = dst->strides[axis];
    for (int64_t row = 0, rows = count_from(src, 0) / length; row < rows; row++) {
        const int64_t first = row / inner * length * inner + row % inner;
        const float *x = (const float *)src->data + offset(src, src, first);
        float *y = (float *)dst->data + offset(dst, src, first);
        float most = -INFINITY;
        double sum = 0;
        for (int64_t i = 0; i < length; i++)
            most = fmaxf(most, x[i * x_step]);
        for (int64_t i = 0; i < length; i++)
            sum += expf(x[i * x_step] - most);
        for (int64_t i = 0; i < length; i++) {
            const float shifted = x[i * x_step] - most;
            y[i * y_step] = (float)(is_log ? shifted - log(sum) : expf(shifted) / sum);
        }
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dir=BWD_D.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "softmax",
     .run = plain,
     .handles = "alg=SOFTMAX,LOGSOFTMAX axis rank inplace strides"},
};
DNNPROBE_EXPORT(kernels)
