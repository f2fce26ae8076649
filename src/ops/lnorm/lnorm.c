#include "ops/lnorm/lnorm.h"

#include <ctype.h>

#include "data/random_options.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "problem/editor.h"
#include "problem/option_types.h"

static const char flag_letters[] = "GCHM";

// Inference has statistics only if they are given. Their tag is checked all the same.
static bool declare_statistics(const struct problem *problem, struct signature *signature,
                               struct error *error) {
    const struct tag *given = &lnorm_params(problem)->statistics_tag;
    const struct tag tag = tag_is_undef(given) ? (struct tag){"any"} : *given;
    const bool is_read = !problem_is_forward(problem) || lnorm_has(problem, LNORM_GIVEN_STATISTICS);
    struct argument layout = {.name = "--stat_tag", .shape = problem->shapes[0]};
    op_drop_axis(&layout.shape, (int)layout.shape.rank - 1);
    if (!signature_set_layout(&layout, &tag, NULL, error))
        return false;
    if (!is_read && problem->direction == FWD_I)
        return true;
    const enum use use = is_read ? USE_READ : USE_WRITTEN;
    if (!lnorm_has(problem, LNORM_RMS))
        signature_add(signature, PORT_MEAN, use, DTYPE_F32, &layout.shape)->tag = layout.tag;
    signature_add(signature, PORT_VARIANCE, use, DTYPE_F32, &layout.shape)->tag = layout.tag;
    return true;
}

static void add_per_channel(const struct problem *problem, struct signature *signature,
                            enum lnorm_flag flag, const char *port, enum use use) {
    const struct shape shape = {1, {lnorm_rows(problem).length}};
    if (lnorm_has(problem, flag))
        signature_add(signature, port, use, lnorm_params(problem)->scale_dtype, &shape)->tag =
            (struct tag){"a"};
}

static bool declare_data(const struct problem *problem, struct signature *signature,
                         struct error *error) {
    const struct shape *shape = &problem->shapes[0];
    const enum use replaced = signature_input_use(problem);
    if (problem_is_forward(problem))
        return signature_add_main(signature, problem, PORT_SRC, replaced, MAIN_SRC, shape, error) &&
               signature_add_main(signature, problem, PORT_DST, USE_WRITTEN, MAIN_DST, shape,
                                  error);
    return signature_add_main(signature, problem, PORT_SRC, USE_READ, MAIN_SRC, shape, error) &&
           signature_add_main(signature, problem, PORT_DIFF_DST, replaced, MAIN_DST, shape,
                              error) &&
           signature_add_main(signature, problem, PORT_DIFF_SRC, USE_WRITTEN, MAIN_SRC, shape,
                              error);
}

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    if (problem->direction == BWD_W || problem->direction == BWD_WB)
        return FAIL(error, "the backward directions of --lnorm are BWD_D, and BWD_DW for the "
                           "gradients of scale and shift too");
    if (problem->shapes[0].rank < 2)
        return FAIL(error, "--lnorm needs rows, so at least two dimensions, as in 1x%s",
                    shape_text(&problem->shapes[0]).text);
    if (lnorm_params(problem)->scale_dtype == DTYPE_UNDEF)
        return FAIL(error,
                    "--ss_dt cannot be undef; --flags says whether there is a scale or shift");
    if (!declare_data(problem, signature, error) || !declare_statistics(problem, signature, error))
        return false;
    add_per_channel(problem, signature, LNORM_SCALE, PORT_GAMMA, USE_READ);
    if (problem_is_forward(problem))
        add_per_channel(problem, signature, LNORM_SHIFT, PORT_BETA, USE_READ);
    if (problem->direction == BWD_DW) {
        add_per_channel(problem, signature, LNORM_SCALE, PORT_DIFF_GAMMA, USE_WRITTEN);
        add_per_channel(problem, signature, LNORM_SHIFT, PORT_DIFF_BETA, USE_WRITTEN);
    }
    const struct rows rows = lnorm_rows(problem);
    signature->inner_bytes =
        rows_scratch_bytes(&rows) +
        5 * sizeof(struct estimate) * ((double)rows.count + (double)rows.length);
    return signature_add_attributes(signature, problem, NULL, error);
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

// A row of one element is its own mean, so nothing of it is left.
static double live_share(const struct problem *problem, UNUSED const struct signature *signature,
                         UNUSED const struct argument *output) {
    const struct rows rows = lnorm_rows(problem);
    return rows.count > 0 && (rows.length > 1 || lnorm_has(problem, LNORM_RMS) ||
                              lnorm_has(problem, LNORM_GIVEN_STATISTICS));
}

static void random_case(struct dice *dice) {
    const int rank = random_rank(dice, 2);
    const bool is_forward = !dice_one_in(dice, 3);
    const char *types = is_forward ? "f32 f32 f32 bf16 f16 s8 u8" : "f32 f32 f32 bf16 f16";
    const bool has_weights = is_forward || !dice_one_in(dice, 3);
    text_printf(dice->line, "--lnorm --dir=%s",
                is_forward    ? dice_pick(dice, "FWD_D FWD_I")
                : has_weights ? "BWD_DW"
                              : "BWD_D");
    const char *src = dice_pick(dice, types);
    const char *dst = dice_one_in(dice, 2) ? src : dice_pick(dice, types);
    const bool is_int8 = src[1] == '8' || dst[1] == '8';
    text_printf(dice->line, " --dt=%s:%s", src, dst);
    text_add(dice->line, strcmp(src, dst) == 0 && dice_one_in(dice, 3) ? " --inplace=true" : "");
    text_printf(dice->line, " --tag=%s",
                random_tag(dice, rank, rank == 3 ? "abx abx bac axb" : "abx abx axb"));
    text_printf(dice->line, " --stat_tag=%s",
                dice_pick(dice, rank == 3 ? "any undef ab ba" : "any undef abx"));
    text_printf(dice->line, " --ss_dt=%s", dice_pick(dice, "f32 f32 f32 f32 bf16 | f16"));
    text_printf(dice->line, " --eps=%s --flags=", dice_pick(dice, "0.0625 1e-5 1e-6 1e-12"));
    for (const char *letter = flag_letters; *letter; letter++)
        text_add_bytes(dice->line, letter,
                       strchr("CH", *letter) ? has_weights && dice_one_in(dice, 2)
                                             : dice_one_in(dice, 4));
    if (is_int8)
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

// Before oneDNN 3, the flags were a number, with the same first bit and S as its second.
static bool read_flags(struct translation *work) {
    const struct auxiliary flags = translation_auxiliary(work, "flags:");
    static const char *const numbered[] = {"", "G", "S", "GS"};
    const bool is_number = *flags.text >= '0' && *flags.text <= '3' && !flags.text[1];
    return translation_set(work, "flags", is_number ? numbered[*flags.text - '0'] : flags.text);
}

static bool from_log(struct translation *work) {
    const struct logged_tensor *statistics = tensors_find(&work->tensors, "stats", 0);
    const struct logged_tensor *scale = tensors_find(&work->tensors, "scale", 0);
    scale = scale ? scale : tensors_find(&work->tensors, "shift", 0);
    if (!translation_find_unary(work, "src", "dst") || !translation_set_sizes(work))
        return false;
    const struct logged_tensor *dst = work->main[MAIN_DST];
    translation_assume(work, ASSUMED_EPSILON);
    return translation_take(work, MAIN_SRC, false) &&
           translation_take(work, MAIN_DST,
                            dst->was_any || strcmp(dst->tag, work->main[MAIN_SRC]->tag) == 0) &&
           translation_set_direction(work) && read_flags(work) &&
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
    struct lnorm_params *params = MUTABLE_PARAMS_OF(problem, lnorm_params);
    for (int flag = 1; flag <= LNORM_RMS; flag *= 2) {
        if (params->flags & flag && index-- == 0) {
            params->flags -= flag;
            return true;
        }
    }
    if (index >= problem->shapes[0].rank - 1)
        return false;
    op_drop_axis(&problem->shapes[0], index);
    return true;
}

// S is how oneDNN 1 and 2 spelled CH.
static bool parse_flags(UNUSED const struct option *option, const char *text, void *field,
                        struct error *error) {
    int *flags = field;
    *flags = 0;
    for (const char *at = text; *at; at++) {
        const int letter = toupper((unsigned char)*at);
        const char *known = strchr(flag_letters, letter);
        if (!known && letter != 'S')
            return FAIL(error, "the flags are the letters G (given statistics), C (scale), "
                               "H (shift) and M (RMS norm)");
        *flags |= known ? 1 << (known - flag_letters) : LNORM_SCALE | LNORM_SHIFT;
    }
    return true;
}

static void print_flags(UNUSED const struct option *option, const void *field, struct text *text) {
    for (int i = 0; flag_letters[i]; i++)
        text_add_bytes(text, flag_letters + i, (size_t)(*(const int *)field >> i & 1));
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

static const struct option_type option_flags = {parse_flags, print_flags};
static const struct option_type option_layouts = {parse_layouts, print_layouts};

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
    PARAMS_FIELD(optional_tag, lnorm_params, statistics_tag),
    .after = OPTION_STRIDES,
};

static const struct option scale_type_option = {
    .name = "ss_dt",
    .alias = "ss-dt",
    .value_name = "TYPE",
    .help = "the data type of scale and shift",
    .default_text = "f32",
    .sweeps = true,
    PARAMS_FIELD(dtype, lnorm_params, scale_dtype),
    .after = OPTION_STRIDES,
};

static const struct option flags_option = {
    .name = "flags",
    .value_name = "LETTERS",
    .help = "any of G (mean and variance are given), C (scale), H (shift) and M (RMS norm)",
    .default_text = "",
    .sweeps = true,
    PARAMS_FIELD(flags, lnorm_params, flags),
    .after = OPTION_STRIDES,
};

static const struct option epsilon_option = {
    .name = "eps",
    .value_name = "X",
    .help = "what is added to the variance; benchdnn has only the default",
    .default_text = "0.0625",
    .sweeps = true,
    PARAMS_FIELD(float, lnorm_params, epsilon),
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
    {PORT_GAMMA, "a factor for each channel, with C", PORT_IS_BROADCAST},
    {PORT_BETA, "a term for each channel, with H", PORT_IS_BROADCAST},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_SRC, "the gradient of src"},
    {PORT_DIFF_GAMMA, "the gradient of scale, in BWD_DW"},
    {PORT_DIFF_BETA, "the gradient of shift, in BWD_DW"},
    {0},
};

static const struct mistake mistakes[] = {
    [LNORM_EPSILON_OUTSIDE] =
        {"wrong-epsilon",
         "Epsilon is added to the deviation; add it to the variance, under the root."},
    [LNORM_EPSILON_DROPPED] = {"wrong-epsilon",
                               "Epsilon has no effect; add the case's to the variance."},
    [LNORM_EPSILON_TENTH] = {"wrong-epsilon", "Epsilon is ten times too small; use the case's."},
    [LNORM_EPSILON_TENFOLD] = {"wrong-epsilon", "Epsilon is ten times too large; use the case's."},
    [LNORM_DIVIDES_BY_ONE_LESS] =
        {"wrong-divisor", "The variance is divided by N - 1; a normalisation divides by N."},
    [LNORM_MEAN_LOSES_LAST] =
        {"lost-tail",
         "The last element of each row is missing from its mean; check the tail of that loop."},
    [LNORM_VARIANCE_LOSES_LAST] =
        {"lost-tail",
         "The last element of each row is missing from its variance; check the tail of that loop."},
    [LNORM_RMS_SUBTRACTS_MEAN] = {"mean-subtracted",
                                  "Each row's mean is subtracted, as in layer normalisation; RMS "
                                  "normalisation subtracts none, from src or from its gradient."},
    {0},
};

const struct op lnorm_op = {
    .name = "lnorm",
    .summary = "layer or RMS normalisation",
    .example = "128x768",
    .csv_columns = "%dir%,%dt%,%tag%,%stat_tag%,%flags%,%eps%",
    .ports = ports,
    .options = options,
    .params = PARAMS(lnorm_params),
    .syntax = &syntax_shape,
    .declare = declare,
    .name_axes = name_axes,
    .choose_data = lnorm_choose_data,
    .choose_edges = lnorm_choose_edges,
    .reference = lnorm_reference,
    .random_case = random_case,
    .live_share = live_share,
    .log_names = {"layer_normalization", "layer_normalization_v2"},
    .from_log = from_log,
    .mistakes = mistakes,
    .suggest = suggest,
    .simplify = simplify,
};
