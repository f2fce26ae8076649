// A dnnprobe plug-in for scaling images. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --resampling --alg=linear mb1ic32ih14oh28
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

#include "parts/offset.h"

// src and dst are N x C x space. Along an axis of I and O elements, position o of dst lies at
// (o + 0.5) I / O - 0.5 in src. "linear" weighs the two neighbours along each axis.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const bool is_linear = strcmp(dnnprobe_text(call, "alg"), "linear") == 0;
    const int corners = is_linear ? 1 << (dst->rank - 2) : 1;
    const int64_t C = dst->dims[1], space = count_from(dst, 2);
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        double sum = -0.0; // which keeps the sign of a zero that is copied
        for (int corner = 0; corner < corners; corner++) {
            int64_t at = i / space / C * src->strides[0] + i / space % C * src->strides[1];
            double weight = 1;
            for (int axis = 2; axis < dst->rank; axis++) {
                const int64_t o = i / count_from(dst, axis + 1) % dst->dims[axis];
                const double size = (double)src->dims[axis];
                const double place = ((double)o + 0.5) * size / (double)dst->dims[axis] - 0.5;
                const int side = corner >> (axis - 2) & 1;
                const double x = is_linear ? floor(place) + side : floor(place + 0.5);
                weight *= is_linear ? 1 - fabs(place - x) : 1;
                at += (int64_t)fmin(fmax(x, 0), size - 1) * src->strides[axis];
            }
            sum += weight * ((const float *)src->data)[at];
        }
        ((float *)dst->data)[offset(dst, dst, i)] = (float)sum;
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dir=BWD_D.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "resampling", .run = plain, .handles = "alg rank strides"},
};
DNNPROBE_EXPORT(kernels)
