#include "ops/sum/sum.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "data/random_options.h"
#include "ops/common/axes.h"
#include "problem/option_types.h"

static bool has_room(int count, struct error *error) {
    return count < MOST_INPUTS || FAIL(error, "there are more than %d inputs", MOST_INPUTS);
}

static bool parse_types(UNUSED const struct option *option, const char *text, void *field,
                        struct error *error) {
    struct sum_types *types = memset(field, 0, sizeof *types);
    char *copy = memory_copy_string(text);
    bool ok = true;
    for (char *cursor = copy; ok && cursor;) {
        enum dtype dtype = DTYPE_UNDEF;
        ok = has_room(types->count, error) &&
             dtype_parse(text_next_field(&cursor, ':'), &dtype, error) &&
             (dtype || FAIL(error, "an input's type cannot be undef"));
        if (ok)
            types->of_input[types->count++] = (uint8_t)dtype;
    }
    free(copy);
    return ok;
}

static void print_types(UNUSED const struct option *option, const void *field, struct text *text) {
    const struct sum_types *types = field;
    for (int i = 0; i < types->count; i++)
        text_printf(text, "%s%s", i ? ":" : "", dtype_name(types->of_input[i]));
}

static bool parse_scales(UNUSED const struct option *option, const char *text, void *field,
                         struct error *error) {
    struct sum_scales *scales = memset(field, 0, sizeof *scales);
    char *copy = memory_copy_string(text);
    bool ok = true;
    bool are_equal = true;
    for (char *cursor = copy; ok && cursor;) {
        float *scale = &scales->of_input[scales->count];
        ok = has_room(scales->count, error) &&
             number_parse_float(text_next_field(&cursor, ':'), scale, error) &&
             (isfinite(*scale) || FAIL(error, "a scale must be finite"));
        are_equal = are_equal && ok && *scale == scales->of_input[0];
        scales->count += ok;
    }
    free(copy);
    if (are_equal)
        *scales = (struct sum_scales){1, {scales->of_input[0]}};
    return ok;
}

static void print_scales(UNUSED const struct option *option, const void *field, struct text *text) {
    const struct sum_scales *scales = field;
    for (int i = 0; i < scales->count; i++) {
        text_add(text, i ? ":" : "");
        number_print_float(text, scales->of_input[i]);
    }
}

static void normalize(struct problem *problem, struct error *warning) {
    inputs_normalize(problem, sum_params(problem)->types.of_input[0], warning);
}

static bool is_unsupported(const struct problem *problem, struct outcome *outcome) {
    const struct sum_types *types = &sum_params(problem)->types;
    return (problem->dtypes[MAIN_DST] == DTYPE_E8M0 ||
            memchr(types->of_input, DTYPE_E8M0, (size_t)types->count)) &&
           !outcome_skip(outcome, SKIP_OWN_LIMIT, "e8m0 is supported only for scales");
}

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct sum_params *params = sum_params(problem);
    const int count = params->types.count;
    if (is_unsupported(problem, &(struct outcome){0}))
        return true;
    if (!inputs_check_list("scales", "values", params->scales.count, count, error))
        return false;
    signature_reserve(signature, count);
    for (int i = 0; i < count; i++) {
        if (!inputs_declare_next(problem, signature, count, params->types.of_input[i],
                                 &problem->shapes[0], error))
            return false;
    }
    return inputs_declare_dst(problem, signature, &problem->shapes[0], error) &&
           signature_add_attributes(signature, problem, NULL, error);
}

static double live_share(const struct problem *problem, UNUSED const struct signature *signature,
                         UNUSED const struct argument *output) {
    const struct sum_scales *scales = &sum_params(problem)->scales;
    return scales->count > 1 || scales->of_input[0] != 0;
}

static void random_case(struct dice *dice) {
    const char *types = "f32 f32 bf16 bf16 s32 s8 u8 | f32 bf16 f16 f8_e4m3";
    const char *scales = "1 1 0.25 2 -1 0.37 1.7 -0.3 | 1 0.5 13 0.011";
    const int rank = random_rank(dice, 1);
    const int count =
        dice_wide_one_in(dice, 20) ? 1 : 1 + dice_size(dice, dice_one_in(dice, 6) ? 20 : 3);
    const bool is_mixed = dice_one_in(dice, 3);
    char first[16];
    text_copy(first, sizeof first, dice_pick(dice, types));
    text_printf(dice->line, "--sum --sdt=%s", first);
    for (int i = 1; i < count; i++)
        text_printf(dice->line, ":%s", is_mixed ? dice_pick(dice, types) : first);
    inputs_random_layouts(dice, rank, count, first, types);
    for (int i = 0, listed = dice_one_in(dice, 2) ? count : dice_below(dice, 2); i < listed; i++)
        text_printf(dice->line, "%s%s", i ? ":" : " --scales=", dice_pick(dice, scales));
    text_add(dice->line, dice_one_in(dice, 5) ? " --inplace=true" : "");
    random_shapes(dice, rank, false);
}

static bool from_log(struct translation *work) {
    struct sum_types *types = &MUTABLE_PARAMS_OF(&work->problem, sum_params)->types;
    *types = (struct sum_types){1};
    while (tensors_find(&work->tensors, "src", types->count)) {
        if (!has_room(types->count++, work->error))
            return false;
    }
    translation_assume(work, ASSUMED_SUM_SCALES);
    return inputs_from_log(work, types->count, types->of_input) && translation_set_sizes(work);
}

static void drop_input(struct problem *problem, int input) {
    struct sum_params *params = MUTABLE_PARAMS_OF(problem, sum_params);
    const bool has_own_scale = params->scales.count > 1;
    params->types.count--;
    params->scales.count -= has_own_scale;
    inputs_drop_tag(problem, input);
    for (int i = input; i < params->types.count; i++) {
        params->types.of_input[i] = params->types.of_input[i + 1];
        if (has_own_scale)
            params->scales.of_input[i] = params->scales.of_input[i + 1];
    }
}

// Each input, then each type, then each scale. Two inputs stay, since dropping --sdt leads to two.
static bool simplify(struct problem *problem, int index) {
    struct sum_params *params = MUTABLE_PARAMS_OF(problem, sum_params);
    const int count = params->types.count;
    if (index < count && count > 2)
        drop_input(problem, index);
    else if (index < 2 * count)
        params->types.of_input[index % count] = DTYPE_F32;
    else if (index < 2 * count + params->scales.count)
        params->scales.of_input[index - 2 * count] = 1;
    else
        return false;
    return true;
}

// The kernels that add in one pass need one layout, and inputs of one float type.
static void suggest(struct editor *editor) {
    static const enum dtype dtypes[] = {DTYPE_F32, DTYPE_BF16};
    inputs_suggest_one_layout(editor);
    editor_offer_option(editor, "scales", "", EFFECT_ATTRIBUTE, "without the scales");
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        struct problem *edited = editor_edit(editor);
        struct sum_types *types = &MUTABLE_PARAMS_OF(edited, sum_params)->types;
        memset(types->of_input, (int)dtypes[i], (size_t)types->count);
        edited->dtypes[MAIN_DST] = tag_is_undef(&edited->tags[MAIN_DST]) ? DTYPE_F32 : dtypes[i];
        editor_offer(editor, EFFECT_TYPE, FAMILY_TYPE, "all tensors in %s", dtype_name(dtypes[i]));
    }
}

static const struct option_type option_sum_types = {parse_types, print_types};
static const struct option_type option_sum_scales = {parse_scales, print_scales};

static const struct option types_option = {
    .name = "sdt",
    .value_name = "TYPE[:TYPE]...",
    .help = "the inputs' data types, which also say how many inputs there are",
    .default_text = "f32:f32",
    .sweeps = true,
    PARAMS_FIELD(sum_types, sum_params, types),
    .after = OPTION_DT_SINGLE,
};

static const struct option scales_option = {
    .name = "scales",
    .value_name = "VALUE[:VALUE]...",
    .help = "the inputs' factors: one for all, or one each",
    .default_text = "1",
    .sweeps = true,
    PARAMS_FIELD(sum_scales, sum_params, scales),
    .after = OPTION_STRIDES,
};

static const struct op_option options[] = {
    {.own = &types_option},
    {OPTION_DDT},
    {.own = &inputs_tags_option},
    {.own = &inputs_dst_tag_option},
    {.own = &scales_option},
    OP_ATTRIBUTES,
    {OPTION_INPLACE},
    {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the inputs, counted from 0", PORT_IS_MANY},
    {PORT_DST, "the result"},
    {0},
};

static const struct mistake mistakes[] = {
    [SUM_LOSES_LAST] = {"lost-term", "The last input is missing from the sum; check the tail of "
                                     "the loop over the inputs."},
    [SUM_IGNORES_SCALES] = {"wrong-scale", "The inputs are added without their scales."},
    [SUM_SHARES_FIRST_SCALE] = {"wrong-scale", "Every input gets the first one's scale."},
    [SUM_NARROWS_SCALES] = {"reduced-precision",
                            "The scales are rounded to bf16; keep them in f32."},
    [SUM_ACCUMULATES_IN_DST] = {"narrow-accumulator",
                                "Each partial sum is rounded to dst's type; add in f32, and "
                                "convert once."},
    {0},
};

static void describe(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    inputs_describe(signature, sum_params(problem)->types.count, description);
}

const struct op sum_op = {
    .name = "sum",
    .summary = "a weighted sum of tensors",
    .example = "2x16x7x7",
    .csv_columns = "%sdt%,%ddt%,%stag%,%dtag%",
    .ports = ports,
    .options = options,
    .params = PARAMS(sum_params),
    .syntax = &syntax_shape,
    .declare = declare,
    .describe = describe,
    .name_axes = op_name_image_axes,
    .choose_data = sum_choose_data,
    .choose_ties = sum_choose_ties,
    .choose_edges = sum_choose_edges,
    .reference = sum_reference,
    .random_case = random_case,
    .normalize = normalize,
    .is_unsupported = is_unsupported,
    .live_share = live_share,
    .log_names = {"sum"},
    .from_log = from_log,
    .mistakes = mistakes,
    .suggest = suggest,
    .simplify = simplify,
};
