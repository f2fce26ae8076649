// A dnnprobe plug-in for reductions. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --reduction --alg=mean 128x768:128x1
#include <dnnprobe/plugin.h>
#include <math.h>

#include "parts/offset.h"

enum { SUM, MEAN, MUL, MAX, MIN, NORM };
static const char *const names[] = {"sum", "mean", "mul", "max", "min", "norm_lp_sum"};
static const double starts[] = {0, 0, 1, -INFINITY, INFINITY, 0};

static double combine(int alg, double y, double x, double p) {
    switch (alg) {
    case MUL: return y * x;
    case MAX: return fmax(y, x);
    case MIN: return fmin(y, x);
    case NORM: return y + pow(fabs(x), p);
    default: return y + x;
    }
}

// dst has src's rank, with 1 in each dimension that is reduced.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const double p = dnnprobe_number(call, "p", 0), eps = dnnprobe_number(call, "eps", 0);
    int alg = 0;
    while (alg < NORM && strcmp(dnnprobe_text(call, "alg"), names[alg]) != 0)
        alg++;
    struct dnnprobe_tensor part = *src; // the sizes of what goes into one result
    for (int axis = 0; axis < src->rank; axis++)
        part.dims[axis] /= dst->dims[axis];
    const int64_t terms = count_from(&part, 0);
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        const float *x = (const float *)src->data + offset(src, dst, i);
        double y = starts[alg];
        for (int64_t term = 0; term < terms; term++)
            y = combine(alg, y, x[offset(src, &part, term)], p);
        y = alg == MEAN ? y / (double)terms : alg == NORM ? pow(y + eps, 1 / p) : y;
        ((float *)dst->data)[offset(dst, dst, i)] = (float)y;
    }
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as sdt=bf16.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "reduction",
     .run = plain,
     .handles = "alg=sum,mean,mul,max,min,norm_lp_sum p eps strides"},
};
DNNPROBE_EXPORT(kernels)
