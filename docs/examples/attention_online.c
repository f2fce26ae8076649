// Attention with an online softmax, as in FlashAttention: the keys pass in tiles, and no row of
// scores is ever whole. Each query keeps its highest score so far, and rescales its sums whenever
// that rises.
//
//     dnnprobe --plugin=attention_online.c --sdpa --mask=causal_top_left
//         1x8x99x64:1x2x64x99:1x2x99x64
#include <dnnprobe/plugin.h>
#include <math.h>

enum { TILE = 64 };

// One head's keys and values. The key is transposed, so a tile of scores is a vector loop.
struct head {
    const float *key, *value;
    int64_t head_size, keys, value_size;
    float scale;
};

// A query that sees no key gives zeros.
static void attend(const struct head *head, const float *query, int64_t visible, float *result) {
    float highest = -INFINITY, total = 0;
    for (int64_t d = 0; d < head->value_size; d++)
        result[d] = 0;
    for (int64_t first = 0; first < visible; first += TILE) {
        const int64_t count = visible - first < TILE ? visible - first : TILE;
        float scores[TILE] = {0};
        for (int64_t d = 0; d < head->head_size; d++) {
            for (int64_t j = 0; j < count; j++)
                scores[j] += query[d] * head->key[d * head->keys + first + j];
        }
        const float earlier = highest;
        for (int64_t j = 0; j < count; j++) {
            scores[j] *= head->scale;
            highest = fmaxf(highest, scores[j]);
        }
        const float correction = expf(earlier - highest);
        total *= correction;
        for (int64_t d = 0; d < head->value_size; d++)
            result[d] *= correction;
        for (int64_t j = 0; j < count; j++) {
            const float weight = expf(scores[j] - highest);
            total += weight;
            for (int64_t d = 0; d < head->value_size; d++)
                result[d] += weight * head->value[(first + j) * head->value_size + d];
        }
    }
    for (int64_t d = 0; visible > 0 && d < head->value_size; d++)
        result[d] /= total;
}

// The start of a head, or of one of its rows.
static float *at(const struct dnnprobe_tensor *tensor, int64_t batch, int64_t head, int64_t row) {
    return (float *)tensor->data + batch * tensor->strides[0] + head * tensor->strides[1] +
           row * tensor->strides[2];
}

static const char *run(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *query = dnnprobe_find(call, "query");
    const struct dnnprobe_tensor *key = dnnprobe_find(call, "key");
    const struct dnnprobe_tensor *value = dnnprobe_find(call, "value");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const float *scale = dnnprobe_data(call, "scale");
    const int64_t heads = query->dims[1], queries = query->dims[2], keys = key->dims[3];
    const int64_t group = heads / key->dims[1]; // so many neighbouring heads share their keys

    // Query i sees the keys up to i + diagonal.
    const char *mask = dnnprobe_text(call, "mask");
    const int64_t diagonal = strcmp(mask, "causal_top_left") == 0       ? 0
                             : strcmp(mask, "causal_bottom_right") == 0 ? keys - queries
                                                                        : keys;
#pragma omp parallel for collapse(3) schedule(static, 1)
    for (int64_t b = 0; b < query->dims[0]; b++) {
        for (int64_t h = 0; h < heads; h++) {
            for (int64_t i = 0; i < queries; i++) {
                const struct head head = {at(key, b, h / group, 0), at(value, b, h / group, 0),
                                          query->dims[3],           keys,
                                          value->dims[3],           *scale};
                const int64_t visible = i + diagonal < keys ? i + diagonal + 1 : keys;
                attend(&head, at(query, b, h, i), visible, at(dst, b, h, i));
            }
        }
    }
    return NULL;
}

static const struct dnnprobe_kernel kernels[] = {{
    .name = "online",
    .op = "sdpa",
    .run = run,
    .handles = "gqa mask=none,causal_top_left,causal_bottom_right scale=library,mul",
}};
DNNPROBE_EXPORT(kernels)
