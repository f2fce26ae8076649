// --model: the cases of each family's config, and the totals that they end in.
#include "support/testing.h"

#include "input/suite.h"
#include "problem/op.h"
#include "results/field.h"
#include "run/timing.h"
#include "support/plugin.h"
#include "support/tool.h"

#define SIZES(hidden, layers, heads, mlp, vocabulary)                                              \
    "'hidden_size': " #hidden ", 'num_hidden_layers': " #layers ", 'num_attention_heads': " #heads \
    ", 'intermediate_size': " #mlp ", 'vocab_size': " #vocabulary
#define TINY SIZES(64, 6, 4, 96, 200)
#define TINY_LLAMA "'model_type': 'llama', 'num_key_value_heads': 2, " TINY
#define SMOLLM2                                                                                    \
    "'model_type': 'llama', 'num_key_value_heads': 3, 'tie_word_embeddings': true, "               \
    "'torch_dtype': 'bfloat16', " SIZES(576, 30, 9, 1536, 49152)
#define QUICKLY "--threads=1 --fix-times-per-prb=3"

// `keys` has single quotes in place of double ones.
static void write_config(const char *path, const char *keys) {
    struct text text = {0};
    text_printf(&text, "{%s}", keys);
    for (char *quote = strchr(text.data, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    tool_write_text(path, text.data);
    text_free(&text);
}

static const struct tool_run *list(const char *keys, const char *options) {
    write_config("config.json", keys);
    return tool_run(NULL, "run --mode=L --model=config.json %s", options);
}

// A line for each case of the op: its calls, and its id without the driver. Good until the next.
static const char *cases_of(const struct tool_run *run, const char *op) {
    static char lines[4096];
    *lines = '\0';
    for (int i = 0; i < tool_case_count(run); i++) {
        if (strcmp(tool_text(run, i, "op"), op) == 0)
            text_append(lines, sizeof lines, "%.0f%s\n", tool_number(run, i, "calls"),
                        strchr(tool_text(run, i, "id"), ' '));
    }
    return lines;
}

static const json_t *total_at(const struct tool_run *run, int index) {
    const json_t *total = json_array_get(field_get(run->json, "model_times"), (size_t)index);
    if (!total)
        fail_msg("there is no total %d in:\n%s", index, run->output);
    return total;
}

static int total_count(const struct tool_run *run) {
    return (int)json_array_size(field_get(run->json, "model_times"));
}

// The values are those of a verbose log of PyTorch, which decoded with SmolLM2-135M-Instruct.
TEST(smollm2_has_the_matmuls_of_its_log) {
    const struct tool_run *run = list(SMOLLM2, "");
    assert_string_equal(cases_of(run, "matmul"),
                        "60 --dt=bf16:bf16:bf16 1x576:576x576_nq_proj+o_proj\n"
                        "60 --dt=bf16:bf16:bf16 1x576:576x192_nk_proj+v_proj\n"
                        "60 --dt=bf16:bf16:bf16 1x576:576x1536_ngate_proj+up_proj\n"
                        "30 --dt=bf16:bf16:bf16 1x1536:1536x576_ndown_proj\n"
                        "1 --dt=bf16:bf16:bf16 1x576:576x49152_nlm_head\n");
    assert_string_equal(
        cases_of(run, "sdpa"),
        "30 --dt=bf16:bf16:bf16:bf16 --ktag=abdc 1x9x1x64:1x3x64x512:1x3x512x64_nattention\n");
    assert_string_equal(cases_of(run, "lnorm"),
                        "61 --dir=FWD_I --dt=bf16:bf16 --flags=CM --eps=1e-06 1x576_nnorm\n");
}

// From the case's line alone.
static int64_t weights_of(const char *line) {
    const char *sizes = strrchr(line, ' ');
    char *end = NULL;
    if (strstr(line, "--lnorm"))
        return strtoll(strchr(sizes, 'x') + 1, NULL, 10) * (strstr(line, "--flags=CH") ? 2 : 1);
    if (!strstr(line, "--matmul"))
        return 0;
    const int64_t inputs = strtoll(strchr(sizes, ':') + 1, &end, 10);
    return (inputs + (strstr(line, "--bia-dt") != NULL)) * strtoll(end + 1, NULL, 10);
}

TEST(the_weights_of_the_cases_add_up_to_each_models_parameters) {
    static const struct {
        int64_t parameters, embeddings; // the second are those that no case has
        const char *keys;
    } models[] = {
        // clang-format off
        {134515008, 0, SMOLLM2},
        {6738415616, 32000L * 4096, "'model_type': 'llama', " SIZES(4096, 32, 32, 11008, 32000)},
        {7241732096, 32000L * 4096, "'model_type': 'mistral', " SIZES(4096, 32, 32, 14336, 32000)},
        // Mistral NeMo, whose heads are narrower than its hidden size.
        {12247782400, 131072L * 5120, "'model_type': 'mistral', 'head_dim': 128, "
            SIZES(5120, 40, 32, 14336, 131072)},
        {494032768, 0, "'model_type': 'qwen2', 'num_key_value_heads': 2, "
            "'tie_word_embeddings': true, " SIZES(896, 24, 14, 4864, 151936)},
        {596049920, 0, "'model_type': 'qwen3', 'num_key_value_heads': 8, "
            "'tie_word_embeddings': true, " SIZES(1024, 28, 16, 3072, 151936)},
        {2506172416, 0, "'model_type': 'gemma', 'num_key_value_heads': 1, "
            SIZES(2048, 18, 8, 16384, 256000)},
        {2614341888, 0, "'model_type': 'gemma2', " SIZES(2304, 26, 8, 9216, 256000)},
        {999885952, 0, "'model_type': 'gemma3_text', 'num_key_value_heads': 1, "
            SIZES(1152, 26, 4, 6912, 262144)},
        // The text part of Gemma 3 4B.
        {3880263168, 0, "'model_type': 'gemma3', 'text_config': {'hidden_size': 2560, "
            "'intermediate_size': 10240, 'num_hidden_layers': 34}"},
        {1418270720, 51200L * 2048, "'model_type': 'phi', 'num_key_value_heads': null, "
            SIZES(2048, 24, 32, 8192, 51200)},
        {2779683840, 51200L * 2560, "'architectures': ['PhiForCausalLM'], "
            SIZES(2560, 32, 32, 10240, 51200)},
        {3821079552, 32064L * 3072, "'model_type': 'phi3', " SIZES(3072, 32, 32, 8192, 32064)},
        {124439808, 1024L * 768, "'model_type': 'gpt2', 'n_embd': 768, 'n_layer': 12, "
            "'n_head': 12, 'n_inner': null, 'vocab_size': 50257"},
        // clang-format on
    };
    for (int i = 0; i < COUNT_OF(models); i++) {
        const struct tool_run *run = list(models[i].keys, "--tokens=7");
        int64_t sum = models[i].embeddings;
        for (int j = 0; j < tool_case_count(run); j++)
            sum += (int64_t)tool_number(run, j, "calls") * weights_of(tool_text(run, j, "repro"));
        assert_int_equal(sum, models[i].parameters);
        assert_int_equal(
            field_integer(json_array_get(field_get(run->json, "models"), 0), "parameters"), sum);
    }
}

TEST(biases_fused_projections_and_norms_of_heads_have_their_cases) {
    assert_string_equal(
        cases_of(list(TINY_LLAMA ", 'attention_bias': true, 'head_dim': 32", "--tokens=5"),
                 "matmul"),
        "6 --bia-dt=f32 5x64:64x128_nq_proj\n12 --bia-dt=f32 5x64:64x64_nk_proj+v_proj\n"
        "6 --bia-dt=f32 5x128:128x64_no_proj\n12 5x64:64x96_ngate_proj+up_proj\n"
        "6 5x96:96x64_ndown_proj\n1 1x64:64x200_nlm_head\n");
    assert_string_equal(
        cases_of(list("'model_type': 'phi3', 'num_key_value_heads': 2, " TINY, ""), "matmul"),
        "6 1x64:64x128_nqkv_proj\n6 1x64:64x64_no_proj\n6 1x64:64x192_ngate_up_proj\n"
        "6 1x96:96x64_ndown_proj\n1 1x64:64x200_nlm_head\n");
    assert_string_equal(cases_of(list("'model_type': 'phi', 'qk_layernorm': true, "
                                      "'num_key_value_heads': 2, " TINY,
                                      "--tokens=5"),
                                 "lnorm"),
                        "7 --dir=FWD_I --flags=CH --eps=1e-05 5x64_nnorm\n"
                        "6 --dir=FWD_I --flags=CH --eps=1e-05 20x16_nq_norm\n"
                        "6 --dir=FWD_I --flags=CH --eps=1e-05 10x16_nk_norm\n");
}

TEST(each_family_has_its_sliding_layers) {
    static const struct {
        const char *keys;
        int sliding;
    } models[] = {
        {"'llama'", 0},
        {"'mistral'", 6},
        {"'mistral', 'sliding_window': null", 0},
        {"'phi3'", 6},
        {"'qwen2', 'max_window_layers': 2", 0},
        {"'qwen2', 'max_window_layers': 2, 'use_sliding_window': true", 4},
        {"'qwen3', 'use_sliding_window': true", 0},
        {"'gemma'", 0},
        {"'gemma2'", 3},
        {"'gemma2', 'num_hidden_layers': 5", 3},
        {"'gemma3_text'", 5},
        {"'gemma3_text', 'sliding_window_pattern': 3", 4},
        {"'gemma3_text', 'num_hidden_layers': 2, "
         "'layer_types': ['full_attention', 'sliding_attention']",
         1},
    };
    for (int i = 0; i < COUNT_OF(models); i++) {
        char keys[512];
        char expected[128];
        text_format(keys, sizeof keys,
                    TINY ", 'num_key_value_heads': 1, 'head_dim': 8, 'sliding_window': 16, "
                         "'model_type': %s",
                    models[i].keys);
        text_format(expected, sizeof expected,
                    "%d --ktag=abdc 1x4x1x8:1x1x8x16:1x1x16x8_nsliding_attention\n",
                    models[i].sliding);
        const char *cases = cases_of(list(keys, "--context=100"), "sdpa");
        if (models[i].sliding)
            assert_contains(cases, expected);
        else
            assert_string_equal(cases, "6 --ktag=abdc 1x4x1x8:1x1x8x100:1x1x100x8_nattention\n");
    }
}

TEST(tokens_context_and_window_give_the_keys_and_the_mask) {
#define LAYOUTS "6 --qtag=acbd --ktag=abdc --dtag=acbd "
#define SELECT LAYOUTS "--mask=select --mask-dims=1x1xQxK "
    static const char keys[] =
        "'model_type': 'mistral', 'num_key_value_heads': 2, 'sliding_window': 16, " TINY;
    assert_string_equal(
        cases_of(list(keys, "--tokens=3,16 --context=10 --tokens=17"), "sdpa"),
        SELECT "1x4x3x16:1x2x16x10:1x2x10x16_nsliding_attention\n" LAYOUTS
               "--mask=causal_top_left 1x4x16x16:1x2x16x16:1x2x16x16_nsliding_attention\n" SELECT
               "1x4x17x16:1x2x16x17:1x2x17x16_nsliding_attention\n");
    assert_string_equal(cases_of(list(keys, "'--tokens=2..4*2' --context=99"), "sdpa"),
                        SELECT "1x4x2x16:1x2x16x17:1x2x17x16_nsliding_attention\n" SELECT
                               "1x4x4x16:1x2x16x19:1x2x19x16_nsliding_attention\n");
    assert_contains(cases_of(list(TINY_LLAMA ", 'max_position_embeddings': 40", ""), "sdpa"),
                    ":1x2x40x16_");
    assert_contains(list(TINY_LLAMA, "--context=2049")->output,
                    "beyond the model's 2048 positions");
}

TEST(a_nested_config_in_a_folder_gives_its_type_and_what_is_left_out) {
    tool_shell("mkdir 'my model'");
    write_config("my model/config.json",
                 "'model_type': 'paligemma', 'dtype': 'float16', 'torch_dtype': 'float32', "
                 "'quantization_config': {}, 'text_config': {'model_type': 'gemma2', "
                 "'final_logit_softcapping': null, " TINY "}");
    const struct tool_run *run = tool_run(NULL, "run --mode=L '--model=my model'");
    const json_t *model = json_array_get(field_get(run->json, "models"), 0);
    struct text omissions = {0};
    field_join(&omissions, model, "left_out", ";");
    assert_string_equal(field_text(model, "file"), "my model/config.json");
    assert_contains(tool_text(run, 0, "repro"), "--dt=f16:f16:f16");
    assert_contains(run->output, "'quantization_config' is not applied");
    assert_contains(omissions.data, "outside text_config");
    assert_contains(omissions.data, "soft-capping of attention scores");
    assert_lacks(omissions.data, "soft-capping of logits");
    assert_int_equal(total_count(run), 0);
    text_free(&omissions);
}

TEST(a_bad_config_is_refused_by_its_key_or_its_name) {
    static const char *const faults[][2] = {
        {"'model_type': 'mamba', 'architectures': ['MambaForCausalLM']",
         "unknown architecture 'MambaForCausalLM' (model_type 'mamba')"},
        {TINY_LLAMA ", 'architectures': ['LlamaForSequenceClassification']",
         "unknown architecture 'LlamaForSequenceClassification'"},
        {"'model_type': 'llava', 'text_config': {'model_type': 'olmo'}", "text_config of 'olmo'"},
        {"'model_type': 'mixtral', 'num_local_experts': 8", "'mixtral' is a mixture of experts"},
        {TINY_LLAMA ", 'add_cross_attention': true", "'add_cross_attention'"},
        {TINY, "'model_type' is missing"},
        {"'model_type': 'gpt2', " TINY, "'n_embd' is missing"},
        {TINY_LLAMA ", 'hidden_size': '64'", "'hidden_size' must be a whole number from 1"},
        {TINY_LLAMA ", 'vocab_size': null", "'vocab_size' must be a whole number, not null"},
        {TINY_LLAMA ", 'num_attention_heads': 0", "'num_attention_heads' must be"},
        {TINY_LLAMA ", 'num_attention_heads': 6", "'hidden_size', 64, is no multiple"},
        {TINY_LLAMA ", 'num_key_value_heads': 3", "no multiple of 'num_key_value_heads', 3"},
        {TINY_LLAMA ", 'mlp_bias': 1", "'mlp_bias' must be true or false, not 1"},
        {TINY_LLAMA ", 'rms_norm_eps': -1", "'rms_norm_eps' must be"},
        {TINY_LLAMA ", 'torch_dtype': 'int8'", "'torch_dtype' must be float32, bfloat16 or"},
        {TINY_LLAMA ", 'layer_types': ['full_attention']", "'layer_types' lists 1 layers"},
        {TINY_LLAMA ", 'num_hidden_layers': 1, 'layer_types': ['mamba']", "'layer_types': unknown"},
        {"'model_type': 'gemma3', 'text_config': {'head_dim': 1.5}", "in text_config, 'head_dim'"},
        {"\n'model_type' 'llama'", "not JSON: line 2"},
    };
    for (int i = 0; i < COUNT_OF(faults); i++) {
        const struct tool_run *run = list(faults[i][0], "");
        assert_int_equal(run->code, 2);
        assert_contains(run->output, faults[i][1]);
    }
}

TEST(misplaced_options_are_refused) {
    static const char *const faults[][2] = {
        {"run --tokens=4 --matmul 2x2:2x2", "--tokens is for --model"},
        {"run --model=config.json --tokens=1,0", "--tokens=1,0: "},
        {"run --model=config.json --context=many", "--context=many: "},
        {"run --model=absent", "cannot read absent"},
        {"run config.json", "give it as --model=FILE"},
        {"run --batch=list", "it is for the command line"},
        {"run --model=. --json=config.json", "would overwrite an input"},
    };
    write_config("config.json", TINY_LLAMA);
    tool_write_text("list", "--model=config.json\n");
    for (int i = 0; i < COUNT_OF(faults); i++) {
        const struct tool_run *run = tool_shell("\"$DNNPROBE\" %s", faults[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, faults[i][1]);
    }
}

TEST(what_cannot_stay_in_the_cache_is_cold) {
    static const char large[] = "'model_type': 'llama', " SIZES(8192, 80, 64, 28672, 32000);
    const struct tool_run *run = list(large, "--tokens=1,512");
    for (int i = 0; i < tool_case_count(run); i++) {
        const char *op = tool_text(run, i, "op");
        const char *line = tool_text(run, i, "repro");
        if (strcmp(op, "matmul") == 0)
            assert_contains(line, "--cold-cache=wei");
        else if (strcmp(op, "sdpa") == 0 && tool_number(run, i, "model.tokens") == 1)
            assert_contains(line, "--cold-cache=all");
        else
            assert_lacks(line, "--cold-cache");
    }
    assert_lacks(tool_text(list(large, "--cold-cache=none"), 0, "repro"), "--cold-cache");
    run = list("'model_type': 'llama', " SIZES(8, 1, 1, 8, 8), "--context=1");
    const bool knows_cache =
        field_integer(json_array_get(field_get(run->json, "models"), 0), "cache_bytes");
    assert_int_equal(!strstr(tool_text(run, 0, "repro"), "--cold-cache"), knows_cache);
}

// The total must be the sum over the cases of its pass whose lines lack `foreign`, of which there
// are seven. Of a comparison's kernels only the first choice counts, and attention fused.
static void assert_total(const struct tool_run *run, int index, int tokens, const char *contender,
                         const char *foreign) {
    const json_t *total = total_at(run, index);
    double ms = 0;
    int count = 0;
    for (int i = 0; i < tool_case_count(run); i++) {
        const char *line = tool_text(run, i, "repro");
        if (tool_number(run, i, "model.tokens") != tokens || strstr(line, foreign) ||
            strstr(line, "--fuse=false") || tool_has(run, i, "time.estimated") ||
            (tool_has(run, i, "choice") && tool_number(run, i, "choice") > 1))
            continue;
        ms += tool_number(run, i, "calls") * tool_number(run, i, "time.median_ms");
        count++;
    }
    assert_string_equal(field_text(total, "contender"), contender);
    assert_int_equal(field_integer(total, "tokens"), tokens);
    assert_int_equal(count, 7);
    assert_true(json_is_true(field_get(total, "complete")));
    assert_near(field_number(total, "ms"), ms, 1e-6 * ms);
    assert_near(field_number(total, "ms_per_token"), ms / tokens, 1e-6 * ms);
}

TEST(a_run_ends_in_a_time_for_each_count_of_tokens_and_each_swept_value) {
    write_config("config.json", TINY_LLAMA);
    const struct tool_run *run =
        tool_run(NULL, "run --model=config.json --tokens=1,8 --context=8 --wtag=ab,ba " QUICKLY);
    assert_all_end_as(run, "PASSED");
    assert_int_equal(tool_case_count(run), 2 * (2 * 5 + 2));
    assert_int_equal(total_count(run), 4);
    assert_total(run, 0, 1, "--wtag=ab --threads=1", "--wtag=ba");
    assert_total(run, 1, 1, "--wtag=ba --threads=1", "--wtag=ab");
    assert_total(run, 2, 8, "--wtag=ab --threads=1", "--wtag=ba");
    assert_total(run, 3, 8, "--wtag=ba --threads=1", "--wtag=ab");
    assert_contains(run->output, "ms a token\n  --wtag=ab       1        8 ");
    assert_contains(run->output, "Left out: embedding lookups, rotary embeddings");
    assert_lacks(run->output, "weighted by calls");
    assert_contains(tool_shell("\"$DNNPROBE\" --mode=P --model=. " QUICKLY)->output, "ms a token");
}

TEST(a_comparison_ends_in_a_time_for_each_contender) {
    write_config("config.json", TINY_LLAMA);
    const struct tool_run *run =
        tool_run(NULL, "compare --model=config.json --context=8 --threads=1,2 --max-ms-per-prb=5");
    assert_int_equal(total_count(run), 2);
    assert_total(run, 0, 1, "--threads=1", "--threads=2");
    assert_total(run, 1, 1, "--threads=2", "--threads=1");
    assert_contains(run->output, "--threads=2 against --threads=1 at 1 token, weighted by calls");

    run = tool_run(NULL, "compare --model=config.json --context=8 --threads=1 --max-ms-per-prb=5");
    assert_int_equal(total_count(run), 1);
    assert_total(run, 0, 1, "--threads=1", "--threads=2");
}

TEST(each_precision_has_all_cases_of_a_pass) {
    static const char *const names[] = {"f32", "bf16", "w8a8", "w4a16"};
    write_config("config.json", SMOLLM2);
    const struct tool_run *run =
        tool_run(NULL, "compare --by=precision --precision=f32,bf16,w8a8,w4a16 --model=config.json "
                       "--tokens=1,128 --mode=I");
    assert_int_equal(run->code, 0);
    assert_int_equal(tool_case_count(run), 2 * 7 * COUNT_OF(names));
    for (int i = 0; i < tool_case_count(run); i++) {
        const json_t *entry = json_array_get(field_get(run->json, "cases"), (size_t)i);
        struct text contenders = {0};
        field_join(&contenders, entry, "model.contenders", ";");
        assert_string_equal(strchr(contenders.data, '=') + 1, names[i % COUNT_OF(names)]);
        assert_int_equal(tool_number(run, i, "model.number"), i / COUNT_OF(names) % 7 + 1);
        text_free(&contenders);
    }
}

TEST(a_total_says_which_cases_it_lacks) {
    write_config("config.json", TINY_LLAMA);
    plugin_write("mine.c", "", PLUGIN_MATMUL "if (N == 200) c[0] += 100;", "");
    const struct tool_run *run =
        tool_run(NULL, "run --model=config.json --plugin=mine.c --labels=-norms " QUICKLY);
    assert_int_equal(run->code, 1);
    assert_false(json_is_true(field_get(total_at(run, 0), "complete")));
    assert_int_equal(field_integer(total_at(run, 0), "timed"), 4);
    assert_contains(run->output,
                    "lacks 3 of its 7 cases: lm_head (FAILED), attention (SKIPPED), 1 not in");
    assert_contains(run->output, " >0.");
}

TEST(report_joins_shards_and_keeps_runs_and_models_apart) {
    write_config("config.json", TINY_LLAMA);
    write_config("other.json", "'model_type': 'phi3', " TINY);
    tool_shell(
        "run() { \"$DNNPROBE\" run --context=8 " QUICKLY " \"$@\"; }; "
        "run --model=config.json --shard=1/2 --json=1.json; "
        "run --model=config.json --shard=2/2 --json=2.json; "
        "run --model=other.json --model=config.json --json=both.json; "
        "sed -i -E 's/(\"started\": \")[^\"]*/\\12020-01-01T00:00:00Z/' 1.json 2.json both.json");
    const struct tool_run *run = tool_run(NULL, "report 1.json 2.json --markdown=a.md");
    assert_int_equal(total_count(run), 1);
    assert_total(run, 0, 1, "--threads=1", "--threads=2");
    assert_contains(tool_shell("cat a.md")->output, "ms a token");

    run = tool_run(NULL, "report 1.json 2.json both.json");
    assert_int_equal(total_count(run), 3);
    assert_string_equal(field_text(total_at(run, 1), "file"), "other.json");
    assert_int_equal(field_integer(total_at(run, 2), "round"), 2);
    assert_contains(run->output, "other.json: phi3, 6 layers");
    assert_lacks(run->output, "lacks");
}

TEST(cold_weights_include_their_scales_and_zero_points) {
    static struct problem problem;
    struct signature signature = {0};
    struct text flushed = {0};
    suite_get_line("--matmul --dt=u8:s8:f32 --attr-scales=src:common:2+wei:per_oc "
                   "--attr-zero-points=src:common:1+wei:common:1 1x8:8x4",
                   &problem);
    assert_true(op_declare(&problem, &signature, &(struct error){""}));
    for (int i = 0; i < signature.count; i++) {
        if (timing_flushes(COLD_WEIGHTS, &signature.at[i]))
            text_printf(&flushed, " %s", signature.at[i].name);
    }
    assert_string_equal(text_string(&flushed), " wei wei_scale wei_zero_point");
    text_free(&flushed);
    signature_free(&signature);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(smollm2_has_the_matmuls_of_its_log),
        cmocka_unit_test(the_weights_of_the_cases_add_up_to_each_models_parameters),
        cmocka_unit_test(biases_fused_projections_and_norms_of_heads_have_their_cases),
        cmocka_unit_test(each_family_has_its_sliding_layers),
        cmocka_unit_test(tokens_context_and_window_give_the_keys_and_the_mask),
        cmocka_unit_test(a_nested_config_in_a_folder_gives_its_type_and_what_is_left_out),
        cmocka_unit_test(a_bad_config_is_refused_by_its_key_or_its_name),
        cmocka_unit_test(misplaced_options_are_refused),
        cmocka_unit_test(what_cannot_stay_in_the_cache_is_cold),
        cmocka_unit_test(a_run_ends_in_a_time_for_each_count_of_tokens_and_each_swept_value),
        cmocka_unit_test(a_comparison_ends_in_a_time_for_each_contender),
        cmocka_unit_test(each_precision_has_all_cases_of_a_pass),
        cmocka_unit_test(a_total_says_which_cases_it_lacks),
        cmocka_unit_test(report_joins_shards_and_keeps_runs_and_models_apart),
        cmocka_unit_test(cold_weights_include_their_scales_and_zero_points),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}
