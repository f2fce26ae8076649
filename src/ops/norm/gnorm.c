// Group normalisation: each group of channels in each image has one mean and one variance.
#include <inttypes.h>

#include "data/random_options.h"
#include "ops/common/image_syntax.h"
#include "ops/norm/norm.h"
#include "problem/description.h"
#include "problem/editor.h"
#include "problem/option_types.h"

static const struct image_form form = {
    .has_groups = true,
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
    const struct window *window = &problem->window;
    const struct argument statistics = {.shape = {2, {window->minibatch, window->groups}},
                                        .tag = {"ab"}};
    if (window->input_channels % window->groups)
        return FAIL(error, "ic %" PRId64 " must be a multiple of g %" PRId64,
                    window->input_channels, window->groups);
    return norm_declare(problem, &statistics, DTYPE_F32, signature, error);
}

static void name_axes(const struct argument *output, const char *names[MAX_RANK]) {
    norm_name_image_axes(output, names);
    if (argument_is(output, PORT_MEAN) || argument_is(output, PORT_VARIANCE))
        names[1] = "group";
}

static void random_case(struct dice *dice) {
    const int axes = dice_wide_one_in(dice, 150) ? 0 : 1 + dice_below(dice, 3);
    const bool is_forward = !dice_one_in(dice, 4);
    text_add(dice->line, "--gnorm");
    const bool has_weights = norm_random_direction(dice, is_forward);
    const struct norm_types types = norm_random_types(dice, is_forward);
    text_printf(dice->line, " --tag=%s", random_tag(dice, axes + 2, "abx axb axb axb"));
    if (dice_one_in(dice, 3))
        text_printf(dice->line, ":%s", dice_pick(dice, "any any any | abx axb"));
    norm_random_flags(dice, "GCH", has_weights);
    const char *lead = " --attr-scales=";
    if (types.has_int8_src)
        random_entry(dice, &lead, "src", NULL, dice_pick(dice, "64 100 3.7 0.5"));
    if (types.has_int8_dst)
        random_entry(dice, &lead, "dst", NULL, dice_pick(dice, "0.5 0.011 0.0078125 1.7"));
    if (is_forward)
        random_plain_post_ops(dice, axes + 2);
    const bool is_instance = dice_one_in(dice, 4);
    const int groups = dice_size(dice, is_instance ? 40 : 5);
    text_printf(dice->line, " g%d", groups);
    image_syntax_random(dice, groups * (is_instance ? 1 : dice_size(dice, 34)), axes);
    text_printf(dice->line, "eps%s", dice_pick(dice, "0.0625 1e-5 1e-6 1e-12"));
}

// The library gives a dst that is left to it the layout of src.
static bool from_log(struct translation *work) {
    return translation_find_unary(work, "src", "dst") && image_syntax_from_log(work) &&
           translation_take(work, MAIN_SRC, false) &&
           translation_take(work, MAIN_DST,
                            strcmp(work->problem.tags[MAIN_SRC].text, "abx") == 0 &&
                                strcmp(work->main[MAIN_DST]->tag, work->main[MAIN_SRC]->tag) ==
                                    0) &&
           norm_read_logged_flags(work);
}

// The optimised kernels want one layout for both, which a change to only one of them misses.
static void suggest(struct editor *editor) {
    if (tag_is_any(&editor->original->tags[MAIN_DST]))
        return;
    editor_offer_option(editor, "tag", "axb", EFFECT_NONE, "src and dst in channels-last");
    editor_offer_option(editor, "tag", "abx", EFFECT_NONE, "src and dst in plain row-major order");
}

static void describe(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    norm_describe_images(problem, signature, description);
    description_add_number(description, "groups", (double)problem->window.groups);
}

static const struct option layouts_option = {
    .name = "tag",
    .value_name = "TAG[:DST]",
    .help = "the layout of src and dst, or one each",
    .default_text = "abx:any",
    .sweeps = true,
    PROBLEM_FIELD(tags, tags),
    .tensors = TENSOR_SRC | TENSOR_DST,
    .after = OPTION_TAG,
};

static const struct option flags_option = {
    .name = "flags",
    .value_name = "LETTERS",
    .help = "any of G (mean and variance are given), C (scale) and H (shift)",
    .default_text = "",
    .sweeps = true,
    PARAMS_FIELD(norm_flags, norm_params, flags),
    .most = NORM_COMMON_FLAGS,
    .after = OPTION_STRIDES,
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"}, {OPTION_DT_PAIR}, {.own = &layouts_option}, {.own = &flags_option},
    {OPTION_MB},           OP_ATTRIBUTES,    {OPTION_INPLACE},         {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result"},
    {PORT_MEAN,
     "of each image and group; written in training, and read with G and in a backward pass"},
    {PORT_VARIANCE, "likewise"},
    NORM_PORTS,
    {0},
};

const struct op gnorm_op = {
    .name = "gnorm",
    .summary = "group or instance normalisation",
    .example = "mb1g8ic32ih14",
    .csv_columns = "%dir%,%dt%,%tag%,%flags%",
    .ports = ports,
    .options = options,
    .params = PARAMS(norm_params),
    .syntax = &syntax,
    .window_kind = WINDOW_WHOLE,
    .declare = declare,
    .describe = describe,
    .from_node = norm_from_node,
    .name_axes = name_axes,
    .choose_data = norm_choose_data,
    .choose_edges = norm_choose_edges,
    .reference = norm_reference,
    .propagate = norm_propagate,
    .random_case = random_case,
    .live_share = norm_live_share,
    .log_names = {"group_normalization"},
    .from_log = from_log,
    .mistakes = norm_mistakes,
    .suggest = suggest,
    .simplify = norm_simplify_images,
    .trim_work = norm_trim_work,
};
