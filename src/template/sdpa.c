// A dnnprobe plug-in for attention: dst = softmax(scale query key + mask) value. Check and time it
// with
//     dnnprobe run --plugin=THIS_FILE.c --sdpa 1x8x128x64:1x2x64x128:1x2x128x64
#include <dnnprobe/plugin.h>
#include <math.h>

#include "parts/offset.h"
#include "parts/types.h"

// How many keys, from the first on, a query sees.
static int64_t keys_seen(const struct dnnprobe_call *call, int64_t query, int64_t Q, int64_t K) {
    const char *mask = dnnprobe_text(call, "mask");
    const int64_t seen = strcmp(mask, "causal_top_left") == 0       ? query + 1
                         : strcmp(mask, "causal_bottom_right") == 0 ? query + 1 + K - Q
                                                                    : K;
    return seen < K ? seen : K;
}

// query is B x H x Q x D, and dst is B x H x Q x Dv.
// key is B x Hkv x D x K, and value is B x Hkv x K x Dv. H / Hkv neighbouring heads share them.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *query = dnnprobe_find(call, "query");
    const struct dnnprobe_tensor *key = dnnprobe_find(call, "key");
    const struct dnnprobe_tensor *value = dnnprobe_find(call, "value");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct dnnprobe_tensor *mask = dnnprobe_find(call, "mask"); // broadcast to B x H x Q x K
    const int64_t H = dst->dims[1], Q = dst->dims[2], Dv = dst->dims[3];
    const int64_t D = key->dims[2], K = key->dims[3];
    const int64_t *qs = query->strides, *ks = key->strides, *vs = value->strides;
    const float *given = dnnprobe_data(call, "scale");
    const double factor = given ? *given : 1;
    const double scale = strcmp(dnnprobe_text(call, "scale"), "div") == 0 ? 1 / factor : factor;
    float *stats = dnnprobe_data(call, "stats"); // training wants each row's log of its sum
    double *scores = call->scratch;
    for (int64_t row = 0, rows = count_from(dst, 0) / Dv; row < rows; row++) {
        const int64_t b = row / Q / H, head = row / Q % H / (H / key->dims[1]);
        const int64_t q = offset(query, dst, row * Dv), m = mask ? offset(mask, dst, row * Dv) : 0;
        const int64_t k = b * ks[0] + head * ks[1], v = b * vs[0] + head * vs[1];
        const int64_t seen = keys_seen(call, row % Q, Q, K);
        double most = -INFINITY, total = 0;
        for (int64_t j = 0; j < seen; j++) {
            double dot = 0;
            for (int64_t d = 0; d < D; d++)
                dot += load(query, q + d * qs[3]) * load(key, k + d * ks[2] + j * ks[3]);
            scores[j] = dot * scale + (mask ? load(mask, m + j % mask->dims[3]) : 0);
            most = fmax(most, scores[j]);
        }
        for (int64_t j = 0; j < seen; j++) {
            scores[j] = scores[j] == -INFINITY ? 0 : exp(scores[j] - most);
            total += scores[j];
        }
        for (int64_t d = 0; d < Dv; d++) {
            double sum = 0;
            for (int64_t j = 0; j < seen; j++)
                sum += scores[j] * load(value, v + j * vs[2] + d * vs[3]);
            // A query that sees no key gives 0.
            store(dst, offset(dst, dst, row * Dv + d), total == 0 ? 0 : sum / total);
        }
        if (stats)
            stats[row] = (float)(most + log(total));
    }
    return NULL; // or the reason for a failure
}

// This runs before there is any data, and asks for scratch memory: one row of scores.
static const char *setup(struct dnnprobe_call *call) {
    call->scratch_bytes = (size_t)dnnprobe_find(call, "key")->dims[3] * sizeof(double);
    return NULL;
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as mask=select.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "sdpa",
     .run = plain,
     .setup = setup,
     .handles = "dt=f32,bf16,f16 mask=none,causal*,buffer* mask-dims mdt scale alg gqa statistics "
                "strides"},
};
DNNPROBE_EXPORT(kernels)
