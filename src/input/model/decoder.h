// A decoder-only language model, as far as the sizes of its kernels depend on it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tensor/dtype.h"

enum decoder_trait {
    DECODER_QKV_BIAS = 1,
    DECODER_OUTPUT_BIAS = 2, // of the projection after attention
    DECODER_MLP_BIAS = 4,
    DECODER_HEAD_BIAS = 8,
    DECODER_LAYER_NORM = 16,         // norms have a mean and a shift; without it they are RMS norms
    DECODER_QK_NORM = 32,            // each head of the queries and the keys is normalised
    DECODER_TIED_HEAD = 64,          // the head's weights are the embeddings
    DECODER_LEARNED_POSITIONS = 128, // in place of rotary ones
    DECODER_CAPPED_SCORES = 256,
    DECODER_CAPPED_LOGITS = 512,
    DECODER_IS_NESTED = 1024, // it is the text part of a larger model
};

// A layer's projections, by the names of their modules. Each may be NULL.
struct projection_names {
    const char *query, *key, *value, *fused_qkv, *output;
    const char *gate, *up, *fused_gate_up, *down;
};

struct decoder {
    const char *type; // the config's model_type
    const struct projection_names *projections;
    int norms; // in each layer, beside those of the queries and the keys
    unsigned traits;
    enum dtype dtype;
    int64_t layers, hidden_size, mlp_size, vocabulary, positions;
    int64_t heads, kv_heads, head_size;
    int64_t sliding_layers, window; // so many layers see only the last `window` tokens
    double epsilon;
};
