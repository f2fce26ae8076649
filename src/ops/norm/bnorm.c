// Batch normalisation: each channel has one mean and one variance, over the whole minibatch.
#include "data/random_options.h"
#include "ops/common/image_syntax.h"
#include "ops/norm/norm.h"
#include "problem/editor.h"
#include "problem/option_types.h"

static const struct image_form form = {
    .numbers = {{"eps", offsetof(struct norm_params, epsilon), .usual = NORM_USUAL_EPSILON}}};

// NOLINTNEXTLINE(readability-non-const-parameter): other forms cut their text up
static bool parse(char *text, struct problem *problem, struct error *error) {
    return image_syntax_parse(&form, text, problem, error);
}

static void print(struct text *text, const struct problem *problem) {
    image_syntax_print(&form, text, problem);
}

static void name_sizes(const struct problem *problem, struct named_sizes *sizes) {
    image_syntax_name_sizes(&form, problem, sizes);
}

static const struct syntax syntax = {
    parse, print, image_syntax_get_sizes, image_syntax_set_sizes, name_sizes, .is_window = true};

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct argument statistics = {.shape = {1, {problem->window.input_channels}},
                                        .tag = {"a"}};
    return norm_declare(problem, &statistics, DTYPE_F32, signature, error);
}

static void random_case(struct dice *dice) {
    const int axes = dice_below(dice, 4);
    const bool is_forward = !dice_one_in(dice, 3);
    text_add(dice->line, "--bnorm");
    const bool has_weights = norm_random_direction(dice, is_forward);
    const bool is_inference = text_ends_with(dice->line->data, "FWD_I");
    const bool is_int8 =
        is_inference ? dice_one_in(dice, 4) : is_forward && dice_wide_one_in(dice, 30);
    text_printf(dice->line, " --dt=%s",
                is_int8 ? "s8" : dice_pick(dice, "f32 f32 f32 bf16 bf16 f16"));
    text_printf(dice->line, " --tag=%s", random_tag(dice, axes + 2, "abx axb axb aBx8b aBx16b"));
    text_add(dice->line, dice_one_in(dice, 4) ? " --inplace=true" : "");
    norm_random_flags(dice, "GCHR", has_weights);
    text_add(dice->line, is_int8 ? "G" : "");
    if (is_forward && dice_one_in(dice, 4))
        text_printf(dice->line, " --attr-post-ops=%s",
                    is_inference ? dice_pick(dice, "relu relu:0.1 relu:-1") : "relu");
    text_add(dice->line, " ");
    image_syntax_random(dice, dice_size(dice, dice_wide_one_in(dice, 6) ? 200 : 50), axes);
    text_printf(dice->line, "eps%s", dice_pick(dice, "0.0625 1e-5 0.001 1e-12"));
}

static bool from_log(struct translation *work) {
    return translation_find_unary(work, "src", "dst") && image_syntax_from_log(work) &&
           translation_take_unary(work) && norm_read_logged_flags(work);
}

static void suggest(struct editor *editor) {
    image_syntax_suggest_blocks(editor);
    if (!norm_has_relu(editor->original))
        return;
    MUTABLE_PARAMS_OF(editor_edit(editor), norm_params)->flags &= NORM_COMMON_FLAGS;
    editor_offer(editor, EFFECT_ATTRIBUTE, (int)option_named("flags", &bnorm_op),
                 "without the fused %s",
                 norm_has(editor->original, NORM_ADD_RELU) ? "addition and relu" : "relu");
}

static const struct option strides_option = {
    .name = "strides",
    .value_name = "SRC:DST",
    .help = "strides in elements, in place of the tag",
    .default_text = ":",
    .sweeps = true,
    PROBLEM_FIELD(strides, strides),
    .tensors = TENSOR_SRC | TENSOR_DST,
    .after = OPTION_STRIDES,
};

static const struct option flags_option = {
    .name = "flags",
    .value_name = "LETTERS",
    .help = "any of G (mean and variance are given), C (scale), H (shift), R (relu) and A (add "
            "src1, then relu)",
    .default_text = "",
    .sweeps = true,
    PARAMS_FIELD(norm_flags, norm_params, flags),
    .most = NORM_COMMON_FLAGS | NORM_RELU | NORM_ADD_RELU,
    .after = OPTION_STRIDES,
};

// These two choose benchdnn's data and its checks.
static const struct option check_algorithm_option = {
    "check-alg", NULL, "ALG", NULL, "", SCOPE_IGNORED, .after = OPTION_STRIDES};
static const struct option check_workspace_option = {
    "debug-check-ws", NULL, "BOOL", NULL, "", SCOPE_IGNORED, .after = OPTION_STRIDES};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"},
    {OPTION_DT_SINGLE},
    {OPTION_TAG},
    {.own = &strides_option},
    {.own = &flags_option},
    {OPTION_MB},
    OP_ATTRIBUTES,
    {OPTION_INPLACE},
    {.own = &check_algorithm_option},
    {.own = &check_workspace_option},
    {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_SRC1, "what is added before the relu, with A"},
    {PORT_DST, "the result"},
    {PORT_MEAN, "of each channel; written in training, and read with G and in a backward pass"},
    {PORT_VARIANCE, "likewise"},
    NORM_PORTS,
    {PORT_DIFF_SRC1, "the gradient of src1"},
    {0},
};

const struct op bnorm_op = {
    .name = "bnorm",
    .summary = "batch normalisation",
    .example = "mb2ic16ih14",
    .csv_columns = "%dir%,%dt%,%tag%,%flags%",
    .ports = ports,
    .options = options,
    .params = PARAMS(norm_params),
    .syntax = &syntax,
    .window_kind = WINDOW_WHOLE,
    .declare = declare,
    .describe = norm_describe_images,
    .from_node = norm_from_node,
    .name_axes = norm_name_image_axes,
    .choose_data = norm_choose_data,
    .choose_edges = norm_choose_edges,
    .reference = norm_reference,
    .propagate = norm_propagate,
    .random_case = random_case,
    .live_share = norm_live_share,
    .log_names = {"batch_normalization"},
    .from_log = from_log,
    .mistakes = norm_mistakes,
    .suggest = suggest,
    .simplify = norm_simplify_images,
    .trim_work = norm_trim_work,
};
