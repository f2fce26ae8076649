// A dnnprobe plug-in for reductions. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --reduction --alg=mean 128x768:128x1
#include <dnnprobe/plugin.h>
#include <math.h>

#include "parts/offset.h"

enum { SUM, MEAN, MUL, MAX, MIN, LP_MAX, LP_SUM, POWER_MAX, POWER_SUM };
static const char *const names[] = {"sum",
                                    "mean",
                                    "mul",
                                    "max",
                                    "min",
                                    "norm_lp_max",
                                    "norm_lp_sum",
                                    "norm_lp_power_p_max",
                                    "norm_lp_power_p_sum"};

// dst has src's rank, with 1 in each dimension that is reduced.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const double p = dnnprobe_number(call, "p", 0), eps = dnnprobe_number(call, "eps", 0);
    int alg = 0;
    while (alg < POWER_SUM && strcmp(dnnprobe_text(call, "alg"), names[alg]) != 0)
        alg++;
    struct dnnprobe_tensor part = *src; // the sizes of what goes into one result
    for (int axis = 0; axis < src->rank; axis++)
        part.dims[axis] /= dst->dims[axis];
    const int64_t terms = count_from(&part, 0);
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        const float *first = (const float *)src->data + offset(src, dst, i);
        double y = alg == MUL ? 1 : alg == MAX ? -INFINITY : alg == MIN ? INFINITY : 0.0F;
        for (int64_t term = 0; term < terms; term++) {
            const double x = first[offset(src, &part, term)];
            y = alg <= MEAN  ? y + x
                : alg == MUL ? y * x
                : alg == MAX ? fmax(y, x)
                : alg == MIN ? fmin(y, x)
                             : y + pow(fabs(x), p);
        }
        if (alg == MEAN)
            y /= (double)terms;
        if (alg >= LP_MAX)
            y = alg == LP_SUM || alg == POWER_SUM ? y + eps : y < eps ? eps : y;
        if (alg == LP_MAX || alg == LP_SUM)
            y = pow(y, 1 / p);
        ((float *)dst->data)[offset(dst, dst, i)] = (float)y;
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as sdt=bf16.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "reduction", .run = plain, .handles = "alg p eps strides"},
};
DNNPROBE_EXPORT(kernels)
