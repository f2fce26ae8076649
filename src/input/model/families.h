// The families of decoders: their structure, and what transformers assumes for absent keys.
#pragma once

#include "base/names.h"
#include "input/model/decoder.h"

// Which layers have a sliding window, where the config has no layer_types.
enum windows {
    WINDOWS_NONE,
    WINDOWS_ALL,
    WINDOWS_UPPER,   // with use_sliding_window, those from max_window_layers on
    WINDOWS_PATTERN, // all but the last of every `pattern` layers
};

struct config_keys {
    const char *layers, *hidden_size, *heads, *positions, *mlp_size, *epsilon;
};

// A boolean key that adds traits.
struct config_switch {
    const char *key;
    unsigned traits;
};

struct family {
    const char *class_prefix; // of its names in `architectures`
    // Where `kv_heads`, `head_size` or `mlp_size` is 0, it follows from the other sizes.
    struct decoder defaults;
    const struct config_keys *keys;
    struct config_switch switches[2];
    enum windows windows;
    int pattern;
    const char *pattern_key; // or NULL
    bool reads_soft_caps;
    bool has_plain_heads; // it has no keys for the heads of keys and values, or for a head's size
};

// The model types, in the order of family_at.
struct names family_types(void);
const struct family *family_at(int index);

// The family of a name such as LlamaForCausalLM, or NULL if it is none's with a language-model
// head.
const struct family *family_of_class(const char *name);
