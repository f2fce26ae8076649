// A dnnprobe plug-in for functions of two tensors. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --binary --alg=add 128x768:1x768
#include <dnnprobe/plugin.h>
#include <math.h>

#include "parts/offset.h"

enum { ADD, SUB, MUL, DIV, MAX, MIN, GE };
static const char *const names[] = {"add", "sub", "mul", "div", "max", "min", "ge"};

static float function(int alg, float a, float b) {
    switch (alg) {
    case ADD: return a + b;
    case SUB: return a - b;
    case MUL: return a * b;
    case DIV: return a / b;
    case MAX: return fmaxf(a, b);
    case MIN: return fminf(a, b);
    default: return a >= b ? 1 : 0;
    }
}

// src and src1 have dst's rank. Either is broadcast along its dimensions of 1.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *src1 = dnnprobe_find(call, "src1");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    int alg = 0;
    while (alg < GE && strcmp(dnnprobe_text(call, "alg"), names[alg]) != 0)
        alg++;
    const float *a = src->data, *b = src1->data;
    float *y = dst->data;
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++)
        y[offset(dst, dst, i)] = function(alg, a[offset(src, dst, i)], b[offset(src1, dst, i)]);
    return NULL; // or the reason for a failure
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as attr-post-ops=relu.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "binary",
     .run = plain,
     .handles = "alg=add,sub,mul,div,max,min,ge broadcast inplace strides"},
};
DNNPROBE_EXPORT(kernels)
