#include "input/model/config.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/number.h"
#include "input/model/families.h"

// With these limits, the number of parameters fits 64 bits.
enum {
    MOST_LAYERS = 4096,
    MOST_HEADS = 1024,
    LARGEST_HEAD = 4096,
    WIDEST = 1 << 20,
    LARGEST_VOCABULARY = 1 << 24,
};

struct reader {
    const json_t *whole;
    const json_t *text; // the decoder's own keys: `whole`, or its text_config
    const struct family *family;
    struct decoder *decoder;
    struct error *error;
};

// NULL for a key that is absent or null.
static const json_t *get(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static bool refuse(const struct reader *reader, const json_t *object, const char *key,
                   const char *wanted) {
    char shown[60] = "";
    if (json_dumpb(json_object_get(object, key), shown, sizeof shown - 1, JSON_ENCODE_ANY) >=
        sizeof shown)
        text_copy(shown, sizeof shown, "a long value");
    return FAIL(reader->error, "%s'%s' must be %s, not %s",
                object == reader->whole ? "" : "in text_config, ", key, wanted, shown);
}

// An absent key leaves the size as it is, and null makes it 0.
static bool read_size(const struct reader *reader, const char *key, int64_t least, int64_t most,
                      int64_t *size) {
    const json_t *value = json_object_get(reader->text, key);
    char wanted[80];
    if (value)
        *size = json_integer_value(value);
    if (!get(reader->text, key) || (json_is_integer(value) && *size >= least && *size <= most))
        return true;
    text_format(wanted, sizeof wanted, "a whole number from %" PRId64 " to %" PRId64, least, most);
    return refuse(reader, reader->text, key, wanted);
}

// transformers saves all of these, except in a nested config, where it leaves out the defaults.
static bool read_main_size(const struct reader *reader, const char *key, int64_t most,
                           int64_t *size) {
    if (reader->text == reader->whole && !json_object_get(reader->text, key))
        return FAIL(reader->error, "'%s' is missing", key);
    return read_size(reader, key, 1, most, size) &&
           (*size || refuse(reader, reader->text, key, "a whole number"));
}

static bool read_flag(const struct reader *reader, const json_t *object, const char *key,
                      bool *flag) {
    const json_t *value = get(object, key);
    if (value)
        *flag = json_is_true(value);
    return !value || json_is_boolean(value) || refuse(reader, object, key, "true or false");
}

static void set_traits(struct decoder *decoder, unsigned traits, bool are_set) {
    decoder->traits = are_set ? decoder->traits | traits : decoder->traits & ~traits;
}

static bool read_switch(const struct reader *reader, const json_t *object,
                        struct config_switch toggle) {
    bool is_on = reader->decoder->traits & toggle.traits;
    if (!toggle.key)
        return true;
    const bool ok = read_flag(reader, object, toggle.key, &is_on);
    set_traits(reader->decoder, toggle.traits, is_on);
    return ok;
}

static bool read_soft_cap(const struct reader *reader, const char *key, unsigned trait) {
    const json_t *cap = get(reader->text, key);
    if (json_object_get(reader->text, key))
        set_traits(reader->decoder, trait, cap);
    return !cap || json_is_number(cap) || refuse(reader, reader->text, key, "a number or null");
}

static bool read_traits(const struct reader *reader) {
    const struct config_switch tie = {"tie_word_embeddings", DECODER_TIED_HEAD};
    const struct family *family = reader->family;
    set_traits(reader->decoder, DECODER_IS_NESTED, reader->text != reader->whole);
    return read_switch(reader, reader->text, family->switches[0]) &&
           read_switch(reader, reader->text, family->switches[1]) &&
           read_switch(reader, reader->text, tie) && read_switch(reader, reader->whole, tie) &&
           (!family->reads_soft_caps ||
            (read_soft_cap(reader, "attn_logit_softcapping", DECODER_CAPPED_SCORES) &&
             read_soft_cap(reader, "final_logit_softcapping", DECODER_CAPPED_LOGITS)));
}

static bool read_heads(const struct reader *reader) {
    struct decoder *decoder = reader->decoder;
    const struct config_keys *keys = reader->family->keys;
    if (!read_main_size(reader, keys->heads, MOST_HEADS, &decoder->heads))
        return false;
    if (!reader->family->has_plain_heads &&
        !(read_size(reader, "num_key_value_heads", 1, MOST_HEADS, &decoder->kv_heads) &&
          read_size(reader, "head_dim", 1, LARGEST_HEAD, &decoder->head_size)))
        return false;
    if (!decoder->head_size && decoder->hidden_size % decoder->heads)
        return FAIL(reader->error, "'%s', %" PRId64 ", is no multiple of '%s', %" PRId64,
                    keys->hidden_size, decoder->hidden_size, keys->heads, decoder->heads);
    if (!decoder->head_size)
        decoder->head_size = decoder->hidden_size / decoder->heads;
    if (!decoder->kv_heads)
        decoder->kv_heads = decoder->heads;
    return decoder->heads % decoder->kv_heads == 0 ||
           FAIL(reader->error,
                "'%s', %" PRId64 ", is no multiple of 'num_key_value_heads', %" PRId64 "%s",
                keys->heads, decoder->heads, decoder->kv_heads,
                get(reader->text, "num_key_value_heads") ? "" : " by default");
}

static bool read_sizes(const struct reader *reader) {
    struct decoder *decoder = reader->decoder;
    const struct config_keys *keys = reader->family->keys;
    const bool has_optional_mlp_size = !decoder->mlp_size;
    if (!read_main_size(reader, keys->hidden_size, WIDEST, &decoder->hidden_size) ||
        !read_main_size(reader, keys->layers, MOST_LAYERS, &decoder->layers) ||
        !read_main_size(reader, "vocab_size", LARGEST_VOCABULARY, &decoder->vocabulary) ||
        !read_size(reader, keys->positions, 1, INT32_MAX, &decoder->positions) ||
        !(has_optional_mlp_size
              ? read_size(reader, keys->mlp_size, 1, WIDEST, &decoder->mlp_size)
              : read_main_size(reader, keys->mlp_size, WIDEST, &decoder->mlp_size)))
        return false;
    if (!decoder->mlp_size)
        decoder->mlp_size = 4 * decoder->hidden_size;
    const json_t *epsilon = get(reader->text, keys->epsilon);
    if (epsilon)
        decoder->epsilon = json_number_value(epsilon);
    if (!(decoder->epsilon >= 1e-30 && decoder->epsilon <= 1))
        return refuse(reader, reader->text, keys->epsilon, "a number from 1e-30 to 1");
    return read_heads(reader);
}

static bool read_layer_types(const struct reader *reader, const json_t *types) {
    static const char *const names[] = {"full_attention", "sliding_attention"};
    struct decoder *decoder = reader->decoder;
    if (!json_is_array(types))
        return refuse(reader, reader->text, "layer_types", "a list");
    if ((int64_t)json_array_size(types) != decoder->layers)
        return FAIL(reader->error, "'layer_types' lists %zu layers, but '%s' is %" PRId64,
                    json_array_size(types), reader->family->keys->layers, decoder->layers);
    decoder->sliding_layers = 0;
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *name = json_string_value(json_array_get(types, i));
        int slides = 0;
        if (!names_parse(NAMES(names), "type of layer", name ? name : "", &slides, reader->error))
            return FAIL_IN(reader->error, "'layer_types'");
        decoder->sliding_layers += slides;
    }
    return true;
}

static bool read_windows(const struct reader *reader) {
    enum { FULL_LAYERS = 28 }; // the default of max_window_layers
    const struct family *family = reader->family;
    struct decoder *decoder = reader->decoder;
    const json_t *types = get(reader->text, "layer_types");
    bool is_used = family->windows != WINDOWS_NONE && family->windows != WINDOWS_UPPER;
    int64_t full_layers = family->windows == WINDOWS_UPPER ? FULL_LAYERS : 0;
    int64_t pattern = family->pattern;
    if (family->windows == WINDOWS_UPPER &&
        !(read_flag(reader, reader->text, "use_sliding_window", &is_used) &&
          read_size(reader, "max_window_layers", 0, INT32_MAX, &full_layers)))
        return false;
    if ((is_used && !read_size(reader, "sliding_window", 1, INT32_MAX, &decoder->window)) ||
        (family->pattern_key && !read_size(reader, family->pattern_key, 1, INT32_MAX, &pattern)))
        return false;
    if (family->pattern)
        full_layers = decoder->layers / (pattern ? pattern : family->pattern);
    decoder->sliding_layers = number_max(decoder->layers - full_layers, 0);
    if (types && !read_layer_types(reader, types))
        return false;
    if (!is_used || !decoder->window)
        decoder->sliding_layers = 0;
    return true;
}

static bool read_dtype(const struct reader *reader) {
    static const char *const keys[] = {"dtype", "torch_dtype"};
    enum dtype *dtype = &reader->decoder->dtype;
    for (int i = 0; i < 2 * COUNT_OF(keys); i++) {
        const json_t *object = i < COUNT_OF(keys) ? reader->whole : reader->text;
        const char *key = keys[i % COUNT_OF(keys)];
        const char *name = json_string_value(get(object, key));
        if (!get(object, key))
            continue;
        return (name && dtype_parse(name, dtype, reader->error) &&
                (*dtype == DTYPE_F32 || *dtype == DTYPE_BF16 || *dtype == DTYPE_F16)) ||
               refuse(reader, object, key, "float32, bfloat16 or float16");
    }
    return true;
}

// What the config calls the model, for a message.
static void print_name(struct text *name, const struct reader *reader) {
    const char *type = json_string_value(get(reader->whole, "model_type"));
    const char *inner = json_string_value(get(reader->text, "model_type"));
    const char *class = json_string_value(json_array_get(get(reader->whole, "architectures"), 0));
    struct text raw = {0};
    text_printf(&raw, "'%.80s'", class ? class : type ? type : "");
    if (class && type)
        text_printf(&raw, " (model_type '%.80s')", type);
    if (inner && reader->text != reader->whole)
        text_printf(&raw, " with a text_config of '%.80s'", inner);
    text_add_visible(name, raw.data);
    text_free(&raw);
}

// Keys with which a model is no dense, causal decoder, whatever its type.
static bool check_structure(const struct reader *reader, const char *name) {
    static const char *const obstacles[][2] = {
        {"num_local_experts", "is a mixture of experts"},
        {"num_experts", "is a mixture of experts"},
        {"n_routed_experts", "is a mixture of experts"},
        {"is_encoder_decoder", "has an encoder"},
        {"add_cross_attention", "has cross-attention"},
        {"use_bidirectional_attention", "has bidirectional attention"},
    };
    for (int i = 0; i < COUNT_OF(obstacles); i++) {
        const json_t *value = get(reader->text, obstacles[i][0]);
        if (json_is_true(value) || json_integer_value(value) > 1)
            return FAIL(reader->error, "%s %s ('%s'); --model takes only dense, causal decoders",
                        name, obstacles[i][1], obstacles[i][0]);
    }
    return true;
}

static bool refuse_architecture(const struct reader *reader, const char *name) {
    struct text known = {0};
    for (int i = 0; i < family_types().count; i++)
        text_printf(&known, "%s%s", i ? ", " : "", names_at(family_types(), i));
    error_set(reader->error,
              "unknown architecture %s; --model takes decoders with a language-model head, of "
              "these types: %s",
              name, known.data);
    text_free(&known);
    return false;
}

// NULL if the type is not known, or if `architectures` names another model than its decoder.
static const struct family *find_family(const struct reader *reader, bool is_gemma3) {
    const char *type = json_string_value(get(reader->text, "model_type"));
    const char *class = json_string_value(json_array_get(get(reader->whole, "architectures"), 0));
    const struct family *of_class = class ? family_of_class(class) : NULL;
    if (is_gemma3 && (!type || reader->text == reader->whole))
        type = "gemma3_text";
    if (!type)
        return of_class;
    const int index = names_find(family_types(), type);
    const bool is_contradicted = class && !of_class && reader->text == reader->whole;
    return index < 0 || is_contradicted ? NULL : family_at(index);
}

static bool choose_family(struct reader *reader) {
    const json_t *type = get(reader->whole, "model_type");
    const json_t *nested = get(reader->whole, "text_config");
    if (type && !json_is_string(type))
        return refuse(reader, reader->whole, "model_type", "a name");
    if (!type && !json_is_string(json_array_get(get(reader->whole, "architectures"), 0)))
        return FAIL(reader->error, "'model_type' is missing; is it a model's config.json?");
    if (nested && !json_is_object(nested))
        return refuse(reader, reader->whole, "text_config", "an object");
    reader->text = nested ? nested : reader->whole;
    reader->family = find_family(reader, type && strcmp(json_string_value(type), "gemma3") == 0);
    struct text name = {0};
    print_name(&name, reader);
    const bool ok = check_structure(reader, name.data) &&
                    (reader->family || refuse_architecture(reader, name.data));
    text_free(&name);
    return ok;
}

bool config_parse(const char *text, struct decoder *decoder, struct words *warnings,
                  struct error *error) {
    json_error_t syntax;
    json_t *whole = json_loads(text, JSON_DECODE_ANY, &syntax);
    if (!whole)
        return FAIL(error, "it is not JSON: line %d: %s", syntax.line, syntax.text);
    struct reader reader = {whole, .decoder = decoder, .error = error};
    bool ok = choose_family(&reader);
    if (ok)
        *decoder = reader.family->defaults;
    ok = ok && read_sizes(&reader) && read_traits(&reader) && read_windows(&reader) &&
         read_dtype(&reader);
    if (ok && get(whole, "quantization_config"))
        words_add(warnings, "'quantization_config' is not applied; --precision chooses the types",
                  0);
    json_decref(whole);
    return ok;
}
