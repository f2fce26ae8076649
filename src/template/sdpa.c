// A dnnprobe plug-in for attention. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --sdpa --mask=causal_top_left
//     1x8x128x64:1x2x64x128:1x2x128x64
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

#include "parts/offset.h"
#include "parts/types.h"

// dst = softmax(scale * query key + mask) value, where query is B x H x Q x D, key is B x Hkv x D x
// K, value is B x Hkv x K x Dv, and dst is B x H x Q x Dv. H / Hkv neighbouring heads share their
// keys.
static void attend(const struct dnnprobe_call *call, const float *q, const float *k, const float *v,
                   float *y) {
    const struct dnnprobe_tensor *query = dnnprobe_find(call, "query");
    const struct dnnprobe_tensor *key = dnnprobe_find(call, "key");
    const struct dnnprobe_tensor *value = dnnprobe_find(call, "value");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct dnnprobe_tensor *mask = dnnprobe_find(call, "mask"); // broadcast to B x H x Q x K
    const int64_t H = dst->dims[1], Q = dst->dims[2], Dv = dst->dims[3], D = key->dims[2],
                  K = key->dims[3];
    const int64_t *ks = key->strides, *vs = value->strides;
    const char *kind = dnnprobe_text(call, "mask");
    const int64_t diagonal = strcmp(kind, "causal_top_left") == 0       ? 0
                             : strcmp(kind, "causal_bottom_right") == 0 ? K - Q
                                                                        : K;
    const float *given = dnnprobe_data(call, "scale");
    const bool divides = strcmp(dnnprobe_text(call, "scale"), "div") == 0;
    const double scale = !given ? 1 : divides ? 1.0 / *given : *given;
    float *stats = dnnprobe_data(call, "stats"); // training wants each row's log of its sum
    double *scores = call->scratch;
    for (int64_t row = 0; row < dst->dims[0] * H * Q; row++) {
        const int64_t b = row / Q / H, head = row / Q % H / (H / key->dims[1]);
        const int64_t seen = row % Q + diagonal < K ? row % Q + diagonal + 1 : K;
        const float *q_row = q + offset(query, dst, row * Dv);
        const float *keys = k + b * ks[0] + head * ks[1], *values = v + b * vs[0] + head * vs[1];
        const float *bias = mask ? (const float *)mask->data + offset(mask, dst, row * Dv) : NULL;
        double most = -INFINITY, total = 0;
        for (int64_t j = 0; j < seen; j++) {
            double dot = 0;
            for (int64_t d = 0; d < D; d++)
                dot += (double)q_row[d * query->strides[3]] * keys[d * ks[2] + j * ks[3]];
            scores[j] = dot * scale + (bias ? bias[j % mask->dims[3]] : 0);
            most = fmax(most, scores[j]);
        }
        for (int64_t j = 0; j < seen; j++) {
            scores[j] = scores[j] == -INFINITY ? 0 : exp(scores[j] - most);
            total += scores[j];
        }
        for (int64_t d = 0; d < Dv; d++) {
            double sum = 0;
            for (int64_t j = 0; j < seen; j++)
                sum += scores[j] * values[j * vs[2] + d * vs[3]];
            // A query that sees no key gives 0.
            y[offset(dst, dst, row * Dv + d)] = total == 0 ? 0 : (float)(sum / total);
        }
        if (stats)
            stats[row] = (float)(most + log(total));
    }
}

static const char *plain(const struct dnnprobe_call *call) {
    attend(call, dnnprobe_data(call, "query"), dnnprobe_data(call, "key"),
           dnnprobe_data(call, "value"), dnnprobe_data(call, "dst"));
    return NULL; // or the reason for a failure
}

// This runs before there is any data, and asks for scratch memory: one row of scores.
static const char *setup(struct dnnprobe_call *call) {
    call->scratch_bytes = (size_t)dnnprobe_find(call, "key")->dims[3] * sizeof(double);
    return NULL;
}

// For bf16 and f16, the scratch memory also has copies of these in f32.
static const char *const names[] = {"query", "key", "value", "dst"};

static const char *half(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    float *copies[4] = {(float *)((double *)call->scratch + dnnprobe_find(call, "key")->dims[3])};
    for (int input = 0; input < 3; input++) {
        const struct dnnprobe_tensor *tensor = dnnprobe_find(call, names[input]);
        const int64_t count = count_from(tensor, 0);
        for (int64_t i = 0; i < count; i++)
            copies[input][i] = (float)load(tensor, i);
        copies[input + 1] = copies[input] + count;
    }
    attend(call, copies[0], copies[1], copies[2], copies[3]);
    for (int64_t i = 0, count = count_from(dst, 0); i < count; i++)
        store(dst, i, copies[3][i]);
    return NULL;
}

static const char *setup_half(struct dnnprobe_call *call) {
    setup(call);
    for (int i = 0; i < 4; i++)
        call->scratch_bytes += (size_t)count_from(dnnprobe_find(call, names[i]), 0) * sizeof(float);
    return NULL;
}

#define VARIANTS "gqa mask=none,causal*,buffer* mask-dims scale alg statistics "

// A case gets the first kernel whose .handles has all that it needs beyond the op's plain case on
// dense f32 tensors. If none has, the reason has the word to add, such as mask=select.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain", .op = "sdpa", .run = plain, .setup = setup, .handles = VARIANTS "strides"},
    {.name = "half",
     .op = "sdpa",
     .run = half,
     .setup = setup_half,
     .handles = VARIANTS "dt=bf16,f16"},
};
DNNPROBE_EXPORT(kernels)
