// A dnnprobe plug-in for element-wise functions. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --eltwise --alg=gelu_erf 128x3072
#include <dnnprobe/plugin.h>
#include <math.h>

#include "parts/offset.h"

enum { RELU, LINEAR, CLIP, SQRT, EXP, LOG, TANH, LOGISTIC, SWISH, ELU, GELU_ERF, COUNT };
static const char *const names[COUNT] = {"relu", "linear",   "clip",  "sqrt", "exp",     "log",
                                         "tanh", "logistic", "swish", "elu",  "gelu_erf"};

static float function(int alg, float x, float alpha, float beta) {
    switch (alg) {
    case RELU: return x > 0 ? x : alpha * x;
    case LINEAR: return alpha * x + beta;
    case CLIP: return x < alpha ? alpha : x > beta ? beta : x;
    case SQRT: return sqrtf(x);
    case EXP: return expf(x);
    case LOG: return logf(x);
    case TANH: return tanhf(x);
    case LOGISTIC: return 1 / (1 + expf(-x));
    case SWISH: return x / (1 + expf(-alpha * x));
    case ELU: return x > 0 ? x : alpha * expm1f(x);
    default: return x / 2 * erfcf(-x / sqrtf(2));
    }
}

static int find_function(const struct dnnprobe_call *call) {
    int alg = 0;
    while (alg < COUNT && strcmp(dnnprobe_text(call, "alg"), names[alg]) != 0)
        alg++;
    return alg;
}

// src and dst have the same sizes, and with --inplace the same memory.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int alg = find_function(call);
    const float alpha = (float)dnnprobe_number(call, "alpha", 0);
    const float beta = (float)dnnprobe_number(call, "beta", 0);
    const float *x = src->data;
    float *y = dst->data;
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++)
        y[offset(dst, dst, i)] = function(alg, x[offset(src, dst, i)], alpha, beta);
    return NULL; // or the reason for a failure
}

// This runs before there is any data, and may decline a case.
static const char *setup(struct dnnprobe_call *call) {
    return find_function(call) < COUNT ? NULL : "it lacks this function";
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as dt=bf16.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "eltwise",
     .run = plain,
     .setup = setup,
     .handles = "alg alpha beta inplace strides"},
};
DNNPROBE_EXPORT(kernels)
