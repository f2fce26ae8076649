#include "input/model/families.h"

#include <string.h>
#include <strings.h>

static const struct projection_names llama_names = {
    "q_proj", "k_proj", "v_proj", NULL, "o_proj", "gate_proj", "up_proj", NULL, "down_proj"};
static const struct projection_names phi_names = {"q_proj",          "k_proj",    "v_proj",
                                                  .output = "dense", .up = "fc1", .down = "fc2"};
static const struct projection_names phi3_names = {.fused_qkv = "qkv_proj",
                                                   .output = "o_proj",
                                                   .fused_gate_up = "gate_up_proj",
                                                   .down = "down_proj"};
static const struct projection_names gpt2_names = {
    .fused_qkv = "c_attn", .output = "attn.c_proj", .up = "c_fc", .down = "mlp.c_proj"};

#define USUAL_KEYS                                                                                 \
    "num_hidden_layers", "hidden_size", "num_attention_heads", "max_position_embeddings",          \
        "intermediate_size"
static const struct config_keys llama_keys = {USUAL_KEYS, "rms_norm_eps"};
static const struct config_keys phi_keys = {USUAL_KEYS, "layer_norm_eps"};
static const struct config_keys gpt2_keys = {"n_layer",     "n_embd",  "n_head",
                                             "n_positions", "n_inner", "layer_norm_epsilon"};

enum {
    ATTENTION_BIAS = DECODER_QKV_BIAS | DECODER_OUTPUT_BIAS,
    LAYER_BIAS = ATTENTION_BIAS | DECODER_MLP_BIAS,
    SOFT_CAPS = DECODER_CAPPED_SCORES | DECODER_CAPPED_LOGITS,
};

// The sizes are: layers, hidden size, MLP size, vocabulary, positions; heads, KV heads, head size.
// clang-format off
static const struct family families[] = {
    {"Llama", {"llama", &llama_names, 2, 0, DTYPE_F32,
        32, 4096, 11008, 32000, 2048, 32, 0, 0, .epsilon = 1e-6},
        &llama_keys, {{"attention_bias", ATTENTION_BIAS}, {"mlp_bias", DECODER_MLP_BIAS}}},
    {"Mistral", {"mistral", &llama_names, 2, 0, DTYPE_F32,
        32, 4096, 14336, 32000, 131072, 32, 8, 0, .window = 4096, .epsilon = 1e-6},
        &llama_keys, .windows = WINDOWS_ALL},
    {"Qwen2", {"qwen2", &llama_names, 2, DECODER_QKV_BIAS, DTYPE_F32,
        32, 4096, 22016, 151936, 32768, 32, 32, 0, .window = 4096, .epsilon = 1e-6},
        &llama_keys, .windows = WINDOWS_UPPER},
    {"Qwen3", {"qwen3", &llama_names, 2, DECODER_QK_NORM, DTYPE_F32,
        32, 4096, 22016, 151936, 32768, 32, 32, 128, .window = 4096, .epsilon = 1e-6},
        &llama_keys, {{"attention_bias", ATTENTION_BIAS}}, WINDOWS_UPPER},
    {"Gemma", {"gemma", &llama_names, 2, DECODER_TIED_HEAD, DTYPE_F32,
        28, 3072, 24576, 256000, 8192, 16, 16, 256, .epsilon = 1e-6},
        &llama_keys, {{"attention_bias", ATTENTION_BIAS}}},
    {"Gemma2", {"gemma2", &llama_names, 4, DECODER_TIED_HEAD | SOFT_CAPS, DTYPE_F32,
        26, 2304, 9216, 256000, 8192, 8, 4, 256, .window = 4096, .epsilon = 1e-6},
        &llama_keys, {{"attention_bias", ATTENTION_BIAS}}, WINDOWS_PATTERN, 2,
        .reads_soft_caps = true},
    {"Gemma3", {"gemma3_text", &llama_names, 4, DECODER_TIED_HEAD | DECODER_QK_NORM, DTYPE_F32,
        26, 2304, 9216, 262208, 131072, 8, 4, 256, .window = 4096, .epsilon = 1e-6},
        &llama_keys, {{"attention_bias", ATTENTION_BIAS}}, WINDOWS_PATTERN, 6,
        "sliding_window_pattern", .reads_soft_caps = true},
    {"Phi", {"phi", &phi_names, 1, LAYER_BIAS | DECODER_HEAD_BIAS | DECODER_LAYER_NORM, DTYPE_F32,
        24, 2048, 8192, 51200, 2048, 32, 0, 0, .epsilon = 1e-5},
        &phi_keys, {{"qk_layernorm", DECODER_QK_NORM}}},
    {"Phi3", {"phi3", &phi3_names, 2, 0, DTYPE_F32,
        32, 3072, 8192, 32064, 4096, 32, 0, 0, .epsilon = 1e-5},
        &llama_keys, .windows = WINDOWS_ALL},
    {"GPT2", {"gpt2", &gpt2_names, 2,
        LAYER_BIAS | DECODER_LAYER_NORM | DECODER_TIED_HEAD | DECODER_LEARNED_POSITIONS, DTYPE_F32,
        12, 768, 0, 50257, 1024, 12, 0, 0, .epsilon = 1e-5},
        &gpt2_keys, .has_plain_heads = true},
};
// clang-format on

struct names family_types(void) {
    return NAMES_IN(families, defaults.type);
}

const struct family *family_at(int index) {
    return &families[index];
}

const struct family *family_of_class(const char *name) {
    static const char *const heads[] = {"ForCausalLM", "LMHeadModel"};
    for (int i = 0; i < COUNT_OF(families); i++) {
        const size_t length = strlen(families[i].class_prefix);
        if (strncasecmp(name, families[i].class_prefix, length) == 0 &&
            names_find(NAMES(heads), name + length) >= 0)
            return &families[i];
    }
    return NULL;
}
