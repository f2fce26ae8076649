// Layer normalisation and RMS normalisation over the last axis.
#include "data/random_options.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "ops/common/descriptions.h"
#include "ops/norm/norm.h"
#include "problem/editor.h"
#include "problem/option_types.h"

// The tag of the statistics is checked even where the case has none.
static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct norm_params *params = norm_params(problem);
    const struct tag tag =
        tag_is_undef(&params->statistics_tag) ? (struct tag){"any"} : params->statistics_tag;
    struct argument statistics = {.name = "--stat_tag", .shape = problem->shapes[0]};
    if (problem->shapes[0].rank < 2)
        return FAIL(error, "--lnorm needs rows, so at least two dimensions, as in 1x%s",
                    shape_text(&problem->shapes[0]).text);
    if (params->scale_dtype == DTYPE_UNDEF)
        return FAIL(error,
                    "--ss_dt cannot be undef; --flags says whether there is a scale or shift");
    op_drop_axis(&statistics.shape, (int)statistics.shape.rank - 1);
    // A tensor that is too large gets the error that names src.
    return (!shape_is_addressable(&problem->shapes[0]) ||
            signature_set_layout(&statistics, &tag, NULL, error)) &&
           norm_declare(problem, &statistics, params->scale_dtype, signature, error);
}

static void name_axes(const struct argument *output, const char *names[MAX_RANK]) {
    const bool has_channels =
        !argument_is(output, PORT_MEAN) && !argument_is(output, PORT_VARIANCE);
    op_name_axes_by_place(output, names);
    if (has_channels)
        names[output->shape.rank - 1] = "channel";
    if (output->shape.rank == 1 + has_channels)
        names[0] = "row";
}

static void random_case(struct dice *dice) {
    const int rank = random_rank(dice, 2);
    const bool is_forward = !dice_one_in(dice, 3);
    text_add(dice->line, "--lnorm");
    const bool has_weights = norm_random_direction(dice, is_forward);
    const struct norm_types types = norm_random_types(dice, is_forward);
    text_printf(dice->line, " --tag=%s",
                random_tag(dice, rank, rank == 3 ? "abx abx bac axb" : "abx abx axb"));
    text_printf(dice->line, " --stat_tag=%s",
                dice_pick(dice, rank == 3 ? "any undef ab ba" : "any undef abx"));
    text_printf(dice->line, " --ss_dt=%s", dice_pick(dice, "f32 f32 f32 f32 bf16 | f16"));
    text_printf(dice->line, " --eps=%s", dice_pick(dice, "0.0625 1e-5 1e-6 1e-12"));
    norm_random_flags(dice, "GCHM", has_weights);
    if (types.has_int8_src || types.has_int8_dst)
        random_common_scales(dice);
    if (is_forward)
        random_plain_post_ops(dice, rank);
    for (int axis = 0; axis < rank; axis++)
        text_printf(dice->line, "%c%d", axis ? 'x' : ' ',
                    dice_wide_one_in(dice, 300)
                        ? 0
                        : dice_size(dice, axis < rank - 1              ? 7
                                          : dice_wide_one_in(dice, 10) ? 1100
                                                                       : 140));
}

static bool from_log(struct translation *work) {
    const struct logged_tensor *statistics = tensors_find(&work->tensors, "stats", 0);
    const struct logged_tensor *scale = tensors_find(&work->tensors, "scale", 0);
    scale = scale ? scale : tensors_find(&work->tensors, "shift", 0);
    if (!translation_find_unary(work, "src", "dst") || !translation_set_sizes(work))
        return false;
    const struct logged_tensor *dst = work->main[MAIN_DST];
    return translation_take(work, MAIN_SRC, false) &&
           translation_take(work, MAIN_DST,
                            dst->was_any || strcmp(dst->tag, work->main[MAIN_SRC]->tag) == 0) &&
           norm_read_logged_flags(work) &&
           translation_set(work, "stat_tag",
                           statistics && !statistics->was_any ? statistics->tag : "") &&
           translation_set(work, "ss_dt", scale ? scale->dtype : "");
}

static void suggest(struct editor *editor) {
    editor_offer_option(editor, "stat_tag", "any", EFFECT_NONE,
                        "the library's layout for the statistics");
    editor_offer_option(editor, "ss_dt", "f32", EFFECT_PADDED, "scale and shift in f32");
}

// Each flag, and then each axis but the last.
static bool simplify(struct problem *problem, int index) {
    if (norm_drop_flag(problem, &index))
        return true;
    if (index >= problem->shapes[0].rank - 1)
        return false;
    op_drop_axis(&problem->shapes[0], index);
    return true;
}

static bool parse_layouts(const struct option *option, const char *text, void *field,
                          struct error *error) {
    struct tag *tags = field;
    tags[MAIN_DST] = (struct tag){"any"};
    return strchr(text, ':') ? option_tags.parse(option, text, field, error)
                             : tag_parse(text, &tags[MAIN_SRC], error);
}

static void print_layouts(const struct option *option, const void *field, struct text *text) {
    const struct tag *tags = field;
    if (tag_is_any(&tags[MAIN_DST]))
        text_add(text, tags[MAIN_SRC].text);
    else
        option_tags.print(option, field, text);
}

static const struct option_type option_layouts = {parse_layouts, print_layouts};

static void describe(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    describe_matrices(problem, signature, description);
    norm_describe(problem, signature, description);
}

static const struct option layouts_option = {
    .name = "tag",
    .value_name = "SRC[:DST]",
    .help = "the layouts; without DST, the library chooses that",
    .default_text = "abx",
    .sweeps = true,
    PROBLEM_FIELD(layouts, tags),
    .tensors = TENSOR_SRC | TENSOR_DST,
    .after = OPTION_TAG,
};

static const struct option statistics_option = {
    .name = "stat_tag",
    .alias = "stat-tag",
    .value_name = "TAG",
    .help = "the layout of mean and variance; undef gives the library no descriptor",
    .default_text = "any",
    .sweeps = true,
    PARAMS_FIELD(optional_tag, norm_params, statistics_tag),
    .after = OPTION_STRIDES,
};

static const struct option scale_type_option = {
    .name = "ss_dt",
    .alias = "ss-dt",
    .value_name = "TYPE",
    .help = "the data type of scale and shift",
    .default_text = "f32",
    .sweeps = true,
    PARAMS_FIELD(dtype, norm_params, scale_dtype),
    .after = OPTION_STRIDES,
};

static const struct option flags_option = {
    .name = "flags",
    .value_name = "LETTERS",
    .help = "any of G (mean and variance are given), C (scale), H (shift) and M (RMS norm)",
    .default_text = "",
    .sweeps = true,
    PARAMS_FIELD(norm_flags, norm_params, flags),
    .most = NORM_COMMON_FLAGS | NORM_RMS,
    .after = OPTION_STRIDES,
};

static const struct option epsilon_option = {
    .name = "eps",
    .value_name = "X",
    .help = "what is added to the variance; benchdnn has only the default",
    .default_text = "0.0625",
    .sweeps = true,
    PARAMS_FIELD(float, norm_params, epsilon),
    .most = 1000,
    .after = OPTION_STRIDES,
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"},
    {OPTION_DT_PAIR},
    {.own = &layouts_option},
    {.own = &statistics_option},
    {.own = &scale_type_option},
    {.own = &flags_option},
    {.own = &epsilon_option},
    OP_ATTRIBUTES,
    {OPTION_INPLACE},
    {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result"},
    {PORT_MEAN, "of each row; written in training, and read with G and in a backward pass"},
    {PORT_VARIANCE, "likewise; with M it is the mean square, and there is no mean"},
    NORM_PORTS,
    {0},
};

const struct op lnorm_op = {
    .name = "lnorm",
    .summary = "layer or RMS normalisation",
    .example = "128x768",
    .csv_columns = "%dir%,%dt%,%tag%,%stat_tag%,%flags%,%eps%",
    .ports = ports,
    .options = options,
    .params = PARAMS(norm_params),
    .syntax = &syntax_shape,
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
    .log_names = {"layer_normalization", "layer_normalization_v2"},
    .from_log = from_log,
    .mistakes = norm_mistakes,
    .suggest = suggest,
    .simplify = simplify,
    .trim_work = norm_trim_work,
};
