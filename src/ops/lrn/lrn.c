#include "ops/lrn/lrn.h"

#include <math.h>

#include "base/number.h"
#include "base/vector.h"
#include "data/epilogue.h"
#include "data/random_options.h"
#include "ops/common/axes.h"
#include "ops/common/descriptions.h"
#include "ops/common/image_syntax.h"
#include "problem/editor.h"
#include "problem/option_types.h"

enum { USUAL_SIZE = 5 };
#define USUAL_ALPHA 0x1p-13

static const struct image_form form = {
    .numbers = {{"ls", offsetof(struct lrn_params, size), true, USUAL_SIZE},
                {"alpha", offsetof(struct lrn_params, alpha), .usual = USUAL_ALPHA},
                {"beta", offsetof(struct lrn_params, beta), .usual = LRN_USUAL_BETA},
                {"k", offsetof(struct lrn_params, k), .usual = 1}}};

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

double lrn_divisor(const struct problem *problem) {
    const struct lrn_axes axes = lrn_axes(problem);
    return pow((double)lrn_params(problem)->size, axes.end - axes.first);
}

// The most elements that a window holds. An even size has one less than it says.
static double count_taps(const struct problem *problem) {
    const struct shape shape = window_input_shape(&problem->window);
    const struct lrn_axes axes = lrn_axes(problem);
    double taps = 1;
    for (int axis = axes.first; axis < axes.end; axis++)
        taps *= (double)number_min((lrn_params(problem)->size - 1) / 2 * 2 + 1, shape.dims[axis]);
    return taps;
}

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct shape shape = window_input_shape(&problem->window);
    const bool forward = problem_is_forward(problem);
    if (!op_has_direction(problem, error) ||
        !signature_add_main(signature, problem, PORT_SRC, USE_READ, MAIN_SRC, &shape, error))
        return false;
    signature->inner_bytes = lrn_reference_bytes(problem);
    return signature_add_main(signature, problem, forward ? PORT_DST : PORT_DIFF_DST,
                              forward ? USE_WRITTEN : USE_READ, MAIN_DST, &shape, error) &&
           (forward || signature_add_main(signature, problem, PORT_DIFF_SRC, USE_WRITTEN, MAIN_SRC,
                                          &shape, error)) &&
           signature_add_attributes(signature, problem, NULL, error);
}

// With the usual alpha, values near 1 would leave the window without effect. So their size makes
// the squares count twice as much as k in the main pass, an eighth in the next, and 64 times in the
// rest.
static void choose_data(const struct datagen *datagen) {
    static const double shares[] = {[PASS_MAIN] = 2, [PASS_MIRRORED] = 0.125, [PASS_EXACT] = 64};
    const struct problem *problem = datagen->problem;
    const struct lrn_params *params = lrn_params(problem);
    const double weight = (double)params->alpha * count_taps(problem) / lrn_divisor(problem);
    const double wanted = shares[datagen->pass] * (params->k > 0 ? (double)params->k : 1);
    const double rms = weight > 0 ? clamp(sqrt(wanted / weight), 0x1p-10, 0x1p12) : 1;
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    struct fill_rule *incoming = datagen_rule(datagen, PORT_DIFF_DST, 0);
    if (datagen_type(datagen, src)->is_integer)
        datagen_steps(src, rms);
    else
        datagen_floats(datagen, src, rms, 15);
    src->negated = datagen->pass == PASS_MIRRORED;
    src->line_axis = 1;
    src->has_non_finite = problem->settings.filling == FILLING_NAN && !incoming &&
                          datagen_type(datagen, src)->has_infinity;
    if (incoming)
        datagen_addend(datagen, incoming, TYPICAL_FACTOR);
    datagen_quantization(datagen, QUANTIZED_SRC, src);
    datagen_epilogue(datagen, rms);
}

static void random_case(struct dice *dice) {
    // Only two spatial axes have optimised kernels, and most of those want whole vectors.
    const int axes = dice_one_in(dice, 4) ? dice_below(dice, 4) : 2;
    text_printf(dice->line, "--lrn --dir=%s", dice_pick(dice, "FWD_D FWD_I BWD_D"));
    text_printf(dice->line, " --dt=%s", dice_pick(dice, "f32 f32 f32 bf16 bf16 f16"));
    text_printf(dice->line, " --tag=%s", random_tag(dice, axes + 2, "abx axb axb aBx8b aBx16b"));
    text_printf(dice->line, " --alg=%s ", dice_pick(dice, "ACROSS ACROSS WITHIN"));
    image_syntax_random(
        dice, dice_one_in(dice, 2) ? 8 * (1 + dice_below(dice, 8)) : dice_size(dice, 70), axes);
    text_printf(dice->line, "ls%s", dice_pick(dice, "5 5 5 5 3 1 7 4 | 5 5 5 3 2 9 15 16 21"));
    text_printf(dice->line, "alpha%s", dice_pick(dice, "0.0001 0.0001 0.002 1 | 0.0001 30"));
    text_printf(dice->line, "beta%s", dice_pick(dice, "0.75 0.75 0.75 0.75 1 0.5 | 0.75 1.3"));
    text_printf(dice->line, "k%s", dice_pick(dice, "1 1 2 14.2 | 0.01"));
}

static bool from_log(struct translation *work) {
    translation_assume(work, ASSUMED_LRN_PARAMETERS);
    return translation_find_unary(work, "src", "dst") && image_syntax_from_log(work) &&
           translation_take_unary(work) && translation_set_direction(work) &&
           translation_set_algorithm(work);
}

enum { FAMILY_SIZE = FAMILY_PADDING, FAMILY_BETA = FAMILY_DILATION };

static void suggest(struct editor *editor) {
    image_syntax_suggest_blocks(editor);
    MUTABLE_PARAMS_OF(editor_edit(editor), lrn_params)->size = USUAL_SIZE;
    editor_offer(editor, EFFECT_ATTRIBUTE, FAMILY_SIZE, "a window of %d", USUAL_SIZE);
    MUTABLE_PARAMS_OF(editor_edit(editor), lrn_params)->beta = (float)LRN_USUAL_BETA;
    editor_offer(editor, EFFECT_ATTRIBUTE, FAMILY_BETA, "a beta of %g", LRN_USUAL_BETA);
}

// Each number goes back to its default, and a window that cannot do so becomes smaller.
static bool simplify(struct problem *problem, int index) {
    struct lrn_params *params = MUTABLE_PARAMS_OF(problem, lrn_params);
    switch (index) {
    case 0: params->alpha = (float)USUAL_ALPHA; break;
    case 1: params->beta = (float)LRN_USUAL_BETA; break;
    case 2: params->k = 1; break;
    case 3: params->size = USUAL_SIZE; break;
    case 4: params->size -= params->size > 2 && params->size != USUAL_SIZE ? 2 : 0; break;
    default: return false;
    }
    return true;
}

static const char *const algorithms[] = {"ACROSS", "WITHIN", "lrn_across_channels",
                                         "lrn_within_channel"};

static void describe(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    const struct lrn_params *params = lrn_params(problem);
    describe_images(problem, signature, description);
    description_add_number(description, "ls", (double)params->size);
    description_add_number(description, "alpha", (double)params->alpha);
    description_add_number(description, "beta", (double)params->beta);
    description_add_number(description, "k", (double)params->k);
}

static const struct option algorithm_option = {
    .name = "alg",
    .value_name = "ALG",
    .help = "ACROSS (the window spans channels) or WITHIN (it spans space)",
    .default_text = "ACROSS",
    .sweeps = true,
    PARAMS_FIELD(choice, lrn_params, algorithm),
    OPTION_CHOICES(algorithms),
    .most = 2,
    .after = OPTION_STRIDES,
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"}, {OPTION_DT_SINGLE}, {OPTION_TAG},  {.own = &algorithm_option},
    {OPTION_MB},           OP_ATTRIBUTES,      {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result"},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_SRC, "the gradient of src"},
    {0},
};

static const struct mistake mistakes[] = {
    [LRN_NOT_DIVIDED] = {"wrong-divisor", "Alpha is not divided by the size of the window."},
    [LRN_DIVIDES_BY_ONE_SIDE] = {"wrong-divisor", "Alpha is divided by ls; within a channel, "
                                                  "divide by ls once for each spatial axis."},
    [LRN_DIVIDES_BY_THOSE_INSIDE] = {"wrong-divisor",
                                     "Alpha is divided by the number of elements that a window "
                                     "holds; divide by its whole size, also at a border."},
    [LRN_K_IGNORED] = {"attribute-ignored", "The descriptor's k has no effect, and is taken as 1."},
    [LRN_BETA_IGNORED] = {"attribute-ignored",
                          "The descriptor's beta has no effect, and is taken as 0.75."},
    [LRN_ONE_MORE_BEFORE] = {"wrong-window", "The window starts one element too early; it reaches "
                                             "(ls - 1) / 2 each way, also for an even ls."},
    [LRN_ONE_MORE_AFTER] = {"wrong-window", "The window ends one element too late; it reaches "
                                            "(ls - 1) / 2 each way, also for an even ls."},
    [LRN_ONE_LESS_AFTER] = {"wrong-window",
                            "The window ends one element too early; check the end of that loop."},
    [LRN_STOPS_AT_8] = {"wrong-window", "The window ends at each multiple of 8 channels; it also "
                                        "takes those of the neighbouring blocks."},
    [LRN_STOPS_AT_16] = {"wrong-window", "The window ends at each multiple of 16 channels; it also "
                                         "takes those of the neighbouring blocks."},
    [LRN_NEIGHBOURS_IGNORED] = {"lost-term", "The denominator is taken as a constant; each element "
                                             "also has a gradient through every window it is in."},
    {0},
};

const struct op lrn_op = {
    .name = "lrn",
    .summary = "local response normalisation",
    .example = "mb2ic32ih14ls5",
    .csv_columns = "%dir%,%dt%,%tag%,%alg%",
    .ports = ports,
    .options = options,
    .params = PARAMS(lrn_params),
    .syntax = &syntax,
    .window_kind = WINDOW_WHOLE,
    .declare = declare,
    .describe = describe,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .reference = lrn_reference,
    .random_case = random_case,
    .taps = count_taps,
    .log_names = {"lrn"},
    .from_log = from_log,
    .mistakes = mistakes,
    .suggest = suggest,
    .simplify = simplify,
};
