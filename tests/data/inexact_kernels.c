// Kernels whose arithmetic and bugs are chosen by the plug-in's argument, HABITS/DECLARATION, as in
// "sum-f16,loses-last/accumulator=f16". `open_habits` lists the habits. With none, they are right.
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

#include "template/parts/offset.h"
#include "template/parts/types.h"
#include "template/parts/window.h"

static struct {
    int sum_digits, input_digits; // of the mantissa: 10 for f16, 7 for bf16, or 0 for f32
    bool cuts_inputs, truncates, approximates, pairs, in_setup;
    bool scales_first, welford, loses_last, loses_middle, zeros, uniform, drops_nan;
    const char *declaration;
} habit;

// Normal numbers take a short way, which keeps the tests fast.
static float rounded(float x, int digits) {
    const float split = x * (float)((1 << (23 - digits)) + 1);
    return !digits                               ? x
           : fabsf(x) > 1e-4F && fabsf(x) < 6e4F ? split - (split - x)
           : x == 0                              ? x
                                                 : (float)widen(narrow(x, digits), digits);
}

static float factor(const struct dnnprobe_tensor *tensor, int64_t at) {
    float x = (float)load(tensor, at);
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    bits &= habit.cuts_inputs ? 0xFFFFE000U : 0xFFFFFFFFU;
    memcpy(&x, &bits, sizeof x);
    return rounded(x, habit.input_digits);
}

static bool is_lost(int64_t place, int64_t count) {
    return (habit.loses_last && place == count - 1) || (habit.loses_middle && place == count / 2);
}

// Adds the term at `place` of `count`.
static float add(float sum, float term, int64_t place, int64_t count) {
    return is_lost(place, count) ? sum
                                 : rounded(sum + rounded(term, habit.sum_digits), habit.sum_digits);
}

// A function's result, with a relative error of up to 9e-4 that depends on it.
static float approximate(float y) {
    int exponent = 0;
    return habit.approximates && isfinite(y) ? y * (1 + 9e-4F * cosf(40 * frexpf(y, &exponent)))
                                             : y;
}

static float scale_of(const struct dnnprobe_call *call, const char *name, int64_t column) {
    const struct dnnprobe_tensor *scale = dnnprobe_find(call, name);
    return scale ? (float)load(scale, count_from(scale, 0) > 1 ? column : 0) : 1;
}

static float toward_zero(double x) {
    return fabs((float)x) > fabs(x) ? nextafterf((float)x, 0) : (float)x;
}

static float function(const char *name, float x) {
    x = habit.drops_nan && isnan(x) ? 0 : x;
    return strcmp(name, "tanh") == 0       ? approximate(tanhf(x))
           : strcmp(name, "exp") == 0      ? approximate(expf(x))
           : strcmp(name, "log") == 0      ? approximate(logf(x))
           : strcmp(name, "sqrt") == 0     ? approximate(sqrtf(x))
           : strcmp(name, "logistic") == 0 ? 1 / (1 + approximate(expf(-x)))
           : strcmp(name, "gelu_erf") == 0 ? 0.5F * x * (1 + approximate(erff(x * 0.70710678F)))
           : strcmp(name, "gelu_tanh") == 0
               ? 0.5F * x * (1 + approximate(tanhf(0.79788456F * (x + 0.044715F * x * x * x))))
           : strcmp(name, "mish") == 0  ? x * approximate(tanhf(log1pf(expf(x))))
           : strcmp(name, "round") == 0 ? rintf(x)
                                        : fmaxf(x, 0);
}

static const char *matmul(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const struct dnnprobe_tensor *bias = dnnprobe_find(call, "bia");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int64_t K = src->dims[1], N = dst->dims[1];
    const bool is_scaled = dnnprobe_find(call, "src_scale") || dnnprobe_find(call, "wei_scale");
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        const float scales[] = {scale_of(call, "src_scale", 0), scale_of(call, "wei_scale", i % N)};
        const float start = bias ? (float)load(bias, i % N) : 0;
        float sum = is_scaled ? 0 : rounded(start, habit.sum_digits);
        double block = 0;
        for (int64_t k = 0; k < K; k++) {
            const float a = factor(src, i / N * K + k), b = factor(wei, k * N + i % N);
            block += (double)a * b;
            if (!habit.pairs && !habit.truncates)
                sum = add(sum, habit.scales_first ? a * scales[0] * (b * scales[1]) : a * b, k, K);
            else if (k == K - 1 || (k + 1) % (habit.pairs ? 2 : 4) == 0)
                sum = toward_zero(sum + fmin(fmax(block, -32768), 32767)), block = 0;
        }
        sum = (habit.scales_first ? sum : sum * scales[0] * scales[1]) + (is_scaled ? start : 0);
        sum = call->post_op_count ? function(call->post_ops[0]->name, sum) : sum;
        store(dst, i, sum / scale_of(call, "dst_scale", 0));
    }
    return NULL;
}

static const char *conv(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct window window = window_of(call);
    const int64_t places = count_from(dst, 2), OC = dst->dims[1], K = count_from(wei, 1);
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        float sum = 0;
        for (int64_t k = 0; k < K; k++) {
            const int64_t at = tap_offset(&window, src, dst, i % places, k % window.taps);
            const int64_t plane = i / places / OC * src->dims[1] + k / window.taps;
            const float x = at < 0 ? 0 : factor(src, plane * src->strides[1] + at);
            sum = add(sum, x * factor(wei, i / places % OC * K + k), k, K);
        }
        store(dst, i, sum);
    }
    return NULL;
}

// Of avg_p.
static const char *pool(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct window window = window_of(call);
    const int64_t places = count_from(dst, 2);
    const float weight = habit.scales_first ? 1 / (float)window.taps : 1;
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        float sum = 0;
        for (int64_t tap = 0; tap < window.taps; tap++) {
            const int64_t at = tap_offset(&window, src, dst, i % places, tap);
            const float x = at < 0 ? 0 : (float)load(src, i / places * src->strides[1] + at);
            sum = add(sum, x * weight, tap, window.taps);
        }
        store(dst, i, habit.scales_first ? sum : sum / (float)window.taps);
    }
    return NULL;
}

static float sum_of_row(const struct dnnprobe_tensor *src, int64_t row, bool is_mean) {
    const int64_t N = src->dims[1];
    const bool divides_first = is_mean && habit.scales_first;
    float sum = 0;
    for (int64_t i = 0; i < N; i++) {
        const float x = (float)load(src, row * N + i);
        sum = add(sum,
                  is_mean && habit.welford ? (x - sum) / (float)(i + 1)
                  : divides_first          ? x / (float)N
                                           : x,
                  i, N);
    }
    return is_mean && !habit.welford && !divides_first ? sum / (float)N : sum;
}

// This and the next two work along the rows of a matrix.
static const char *reduction(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const bool is_mean = strcmp(dnnprobe_text(call, "alg"), "mean") == 0;
    for (int64_t row = 0; row < src->dims[0]; row++)
        store(dnnprobe_find(call, "dst"), row, sum_of_row(src, row, is_mean));
    return NULL;
}

static const char *lnorm(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int64_t N = src->dims[1];
    const bool is_rms = strchr(dnnprobe_text(call, "flags"), 'M');
    for (int64_t row = 0; row < src->dims[0]; row++) {
        const float mean = is_rms ? 0 : sum_of_row(src, row, true);
        float running = 0, squares = 0;
        for (int64_t i = 0; i < N; i++) {
            const float x = (float)load(src, row * N + i), step = x - running;
            running += step / (float)(i + 1);
            squares = add(squares,
                          habit.welford && !is_rms ? step * (x - running) : (x - mean) * (x - mean),
                          i, N);
        }
        const float variance = squares / (float)N + (float)dnnprobe_number(call, "eps", 0);
        for (int64_t i = row * N; i < (row + 1) * N; i++)
            store(dst, i, ((float)load(src, i) - mean) * approximate(1 / sqrtf(variance)));
    }
    return NULL;
}

static const char *softmax(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int64_t N = src->dims[1];
    for (int64_t first = 0; first < count_from(src, 0); first += N) {
        float most = -INFINITY, sum = 0;
        for (int64_t i = 0; i < N; i++)
            most = fmaxf(most, (float)load(src, first + i));
        for (int64_t i = 0; i < N; i++)
            sum = add(sum, approximate(expf((float)load(src, first + i) - most)), i, N);
        for (int64_t i = first; i < first + N; i++)
            store(dst, i,
                  habit.zeros     ? 0
                  : habit.uniform ? 1 / (float)N
                                  : approximate(expf((float)load(src, i) - most)) / sum);
    }
    return NULL;
}

static const char *eltwise(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    for (int64_t i = 0, count = count_from(src, 0); i < count; i++)
        store(dst, i, function(dnnprobe_text(call, "alg"), (float)load(src, i)));
    return NULL;
}

// With an online softmax, whose blocks have one key.
static const char *sdpa(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *query = dnnprobe_find(call, "query");
    const struct dnnprobe_tensor *key = dnnprobe_find(call, "key");
    const struct dnnprobe_tensor *value = dnnprobe_find(call, "value");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const int64_t Q = dst->dims[2], V = dst->dims[3], D = key->dims[2], K = key->dims[3];
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++) {
        const int64_t head = i / V / Q;
        float most = -INFINITY, total = 0, sum = 0;
        for (int64_t j = 0; j < K; j++) {
            float score = 0;
            for (int64_t d = 0; d < D; d++) {
                const int64_t at = head * D * K + d * key->strides[2] + j * key->strides[3];
                score = add(score, factor(query, i / V * D + d) * factor(key, at), -1, D + 1);
            }
            score *= scale_of(call, "scale", 0);
            const float shrink = score > most ? approximate(expf(most - score)) : 1;
            most = fmaxf(most, score);
            const float p = approximate(expf(score - most));
            total = add(total * shrink, p, j, K);
            sum = add(sum * shrink,
                      rounded(p, habit.input_digits) * factor(value, (head * K + j) * V + i % V), j,
                      K);
        }
        store(dst, i, sum / total);
    }
    return NULL;
}

static const char *setup(struct dnnprobe_call *call) {
    call->arithmetic = habit.in_setup ? habit.declaration : call->arithmetic;
    return NULL;
}

static void open_habits(const char *text) {
    habit.sum_digits = strstr(text, "sum-f16") ? 10 : strstr(text, "sum-bf16") ? 7 : 0;
    habit.input_digits = strstr(text, "inputs-f16") ? 10 : strstr(text, "inputs-bf16") ? 7 : 0;
    habit.cuts_inputs = strstr(text, "inputs-tf32");
    habit.truncates = strstr(text, "truncates");
    habit.approximates = strstr(text, "approximates");
    habit.pairs = strstr(text, "s16-pairs");
    habit.in_setup = strstr(text, "in-setup");
    habit.scales_first = strstr(text, "scales-first");
    habit.welford = strstr(text, "welford");
    habit.loses_last = strstr(text, "loses-last");
    habit.loses_middle = strstr(text, "loses-middle");
    habit.zeros = strstr(text, "zeros");
    habit.uniform = strstr(text, "uniform");
    habit.drops_nan = strstr(text, "drops-nan");
    habit.declaration = strchr(text, '/') ? strchr(text, '/') + 1 : NULL;
}

#define FLOATS(option) option "=f32,f16,bf16 "

const struct dnnprobe_plugin *dnnprobe_plugin_open(const char *argument) {
    static char text[256];
    static struct dnnprobe_kernel kernels[] = {
        {"inexact", "matmul", matmul,
         FLOATS("dt") "dt=?8:s8:[fs]32,?8:s8:?8 bia-dt=f32 attr-post-ops=tanh,gelu_tanh,relu "
                      "attr-scales=src:common,wei:common,wei:per_oc,dst:common"},
        {"inexact", "conv", conv, FLOATS("dt")},
        {"inexact", "pool", pool, "alg=avg_p"},
        {"inexact", "reduction", reduction, FLOATS("sdt") FLOATS("ddt") "alg=sum,mean"},
        {"inexact", "lnorm", lnorm, "dt=f32:f32,f16:f16 flags=default,M"},
        {"inexact", "softmax", softmax, FLOATS("sdt") FLOATS("ddt")},
        {"inexact", "eltwise", eltwise, "alg"},
        {"inexact", "sdpa", sdpa},
    };
    static const struct dnnprobe_plugin plugin = {sizeof plugin, DNNPROBE_PLUGIN_VERSION,
                                                  sizeof *kernels, sizeof kernels / sizeof *kernels,
                                                  kernels};
    strncpy(text, argument, sizeof text - 1);
    open_habits(text);
    for (uint32_t i = 0; i < plugin.kernel_count; i++) {
        kernels[i].arithmetic = habit.in_setup ? NULL : habit.declaration;
        kernels[i].setup = setup;
    }
    return &plugin;
}
