#include "input/model/forward_pass.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"

static void add_step(struct forward_pass *pass, const struct pass_step *step, const char *name) {
    struct pass_step *same = pass->steps;
    while (same < pass->steps + pass->count &&
           (same->part != step->part || strcmp(same->line, step->line) != 0))
        same++;
    if (!step->calls)
        return;
    if (same == pass->steps + pass->count)
        pass->steps[pass->count++] = *step;
    else
        same->calls += step->calls;
    text_append(same->name, sizeof same->name, "%s%s", *same->name ? "+" : "", name);
}

struct projection {
    const char *name; // NULL if the family has none such
    int64_t inputs, outputs;
    enum decoder_trait bias;
};

// The bias is f32, which goes with every precision.
static void add_projection(struct forward_pass *pass, const struct decoder *decoder,
                           enum model_part part, struct projection matrix) {
    const bool has_bias = decoder->traits & matrix.bias;
    struct pass_step step = {part, .calls = part == PART_HEAD ? 1 : decoder->layers,
                             .parameters = (matrix.inputs + has_bias) * matrix.outputs};
    if (!matrix.name)
        return;
    text_format(step.line, sizeof step.line,
                "--matmul --dt=%s%s %" PRId64 "x%" PRId64 ":%" PRId64 "x%" PRId64,
                dtype_name(decoder->dtype), has_bias ? " --bia-dt=f32" : "",
                part == PART_HEAD ? 1 : pass->tokens, matrix.inputs, matrix.inputs, matrix.outputs);
    pass->weights += step.calls * matrix.inputs * matrix.outputs;
    add_step(pass, &step, matrix.name);
}

static void add_projections(struct forward_pass *pass, const struct decoder *decoder) {
    const struct projection_names *names = decoder->projections;
    const int64_t hidden = decoder->hidden_size;
    const int64_t queries = decoder->heads * decoder->head_size;
    const int64_t keys = decoder->kv_heads * decoder->head_size;
    const struct projection projections[] = {
        {names->query, hidden, queries, DECODER_QKV_BIAS},
        {names->key, hidden, keys, DECODER_QKV_BIAS},
        {names->value, hidden, keys, DECODER_QKV_BIAS},
        {names->fused_qkv, hidden, queries + 2 * keys, DECODER_QKV_BIAS},
        {names->output, queries, hidden, DECODER_OUTPUT_BIAS},
        {names->gate, hidden, decoder->mlp_size, DECODER_MLP_BIAS},
        {names->up, hidden, decoder->mlp_size, DECODER_MLP_BIAS},
        {names->fused_gate_up, hidden, 2 * decoder->mlp_size, DECODER_MLP_BIAS},
        {names->down, decoder->mlp_size, hidden, DECODER_MLP_BIAS},
    };
    for (int i = 0; i < COUNT_OF(projections); i++)
        add_projection(pass, decoder, PART_PROJECTIONS, projections[i]);
}

// A layer with a window keeps one key fewer than that from earlier passes. The mask is that of
// transformers: none for one token, a flag for a whole prompt, and otherwise booleans.
static void add_attention(struct forward_pass *pass, const struct decoder *decoder,
                          const char *name, int64_t layers, int64_t window) {
    const int64_t keys = number_min(pass->context, window - 1 + pass->tokens);
    struct pass_step step = {PART_ATTENTION, .calls = layers};
    text_format(step.line, sizeof step.line, "--sdpa --dt=%s --ktag=abdc",
                dtype_name(decoder->dtype));
    if (pass->tokens > 1)
        text_append(step.line, sizeof step.line, " --qtag=acbd --dtag=acbd --mask=%s",
                    keys == pass->tokens && keys <= window ? "causal_top_left"
                                                           : "select --mask-dims=1x1xQxK");
    const int64_t sizes[][3] = {{decoder->heads, pass->tokens, decoder->head_size},
                                {decoder->kv_heads, decoder->head_size, keys},
                                {decoder->kv_heads, keys, decoder->head_size}};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        text_append(step.line, sizeof step.line, "%c1x%" PRId64 "x%" PRId64 "x%" PRId64,
                    i ? ':' : ' ', sizes[i][0], sizes[i][1], sizes[i][2]);
    pass->cached += 2 * layers * decoder->kv_heads * decoder->head_size * keys;
    add_step(pass, &step, name);
}

static void add_norm(struct forward_pass *pass, const struct decoder *decoder, const char *name,
                     int64_t calls, int64_t rows, int64_t size) {
    const bool has_shift = decoder->traits & DECODER_LAYER_NORM;
    struct pass_step step = {PART_NORMS, .calls = calls, .parameters = (1 + has_shift) * size};
    text_format(step.line, sizeof step.line,
                "--lnorm --dir=FWD_I --dt=%s --flags=%s --eps=%g %" PRId64 "x%" PRId64,
                dtype_name(decoder->dtype), has_shift ? "CH" : "CM", decoder->epsilon, rows, size);
    add_step(pass, &step, name);
}

struct forward_pass forward_pass_make(const struct decoder *decoder, int64_t tokens,
                                      int64_t context) {
    struct forward_pass pass = {tokens, number_max(tokens, context)};
    const int64_t layers = decoder->layers;
    add_projections(&pass, decoder);
    add_projection(&pass, decoder, PART_HEAD,
                   (struct projection){"lm_head", decoder->hidden_size, decoder->vocabulary,
                                       DECODER_HEAD_BIAS});
    add_attention(&pass, decoder, "attention", layers - decoder->sliding_layers, pass.context);
    if (decoder->sliding_layers)
        add_attention(&pass, decoder, "sliding_attention", decoder->sliding_layers,
                      decoder->window);
    add_norm(&pass, decoder, "norm", decoder->norms * layers + 1, tokens, decoder->hidden_size);
    if (decoder->traits & DECODER_QK_NORM) {
        add_norm(&pass, decoder, "q_norm", layers, tokens * decoder->heads, decoder->head_size);
        add_norm(&pass, decoder, "k_norm", layers, tokens * decoder->kv_heads, decoder->head_size);
    }
    return pass;
}

const char *forward_pass_part_name(enum model_part part) {
    static const char *const names[PART_COUNT] = {"projections", "attention", "norms", "head"};
    return names[part];
}

int64_t forward_pass_count_parameters(const struct decoder *decoder) {
    const struct forward_pass pass = forward_pass_make(decoder, 1, 1);
    const int64_t embeddings =
        (decoder->traits & DECODER_TIED_HEAD ? 0 : decoder->vocabulary) +
        (decoder->traits & DECODER_LEARNED_POSITIONS ? decoder->positions : 0);
    int64_t count = embeddings * decoder->hidden_size;
    for (int i = 0; i < pass.count; i++)
        count += pass.steps[i].calls * pass.steps[i].parameters;
    return count;
}

void forward_pass_list_omissions(const struct decoder *decoder, struct words *omissions) {
    const unsigned traits = decoder->traits;
    const char *const all[] = {
        traits & DECODER_IS_NESTED ? "all outside text_config (such as a vision encoder)" : NULL,
        "embedding lookups",
        traits & DECODER_LEARNED_POSITIONS ? NULL : "rotary embeddings",
        "writes to the KV cache",
        traits & DECODER_CAPPED_SCORES ? "soft-capping of attention scores" : NULL,
        decoder->projections->gate || decoder->projections->fused_gate_up
            ? "the MLP's activation and gating"
            : "the MLP's activation",
        "residual additions",
        traits & DECODER_CAPPED_LOGITS ? "soft-capping of logits" : NULL,
        "conversions between types",
        "sampling",
        "the framework's own time",
    };
    for (int i = 0; i < COUNT_OF(all); i++) {
        if (all[i])
            words_add(omissions, all[i], 0);
    }
}
