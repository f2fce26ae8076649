#include "ops/resampling/resampling.h"

#include <math.h>

#include "base/number.h"
#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/random_options.h"
#include "data/ties.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "ops/common/descriptions.h"
#include "ops/common/node_window.h"
#include "problem/editor.h"
#include "problem/option_types.h"
#include "problem/work.h"
#include "ref/propagation.h"

// The input is the first argument. Both tensors of a gradient have the layout of the forward pass.
static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct shape src = window_input_shape(&problem->window);
    const struct shape dst = window_output_shape(&problem->window);
    if (!op_has_direction(problem, error))
        return false;
    const bool ok =
        problem_is_forward(problem)
            ? signature_add_main(signature, problem, PORT_SRC, USE_READ, MAIN_SRC, &src, error) &&
                  signature_add_main(signature, problem, PORT_DST, USE_WRITTEN, MAIN_DST, &dst,
                                     error)
            : signature_set_layout(signature_add(signature, PORT_DIFF_DST, USE_READ,
                                                 problem->dtypes[MAIN_DST], &dst),
                                   &problem->tags[MAIN_SRC], NULL, error) &&
                  signature_add_main(signature, problem, PORT_DIFF_SRC, USE_WRITTEN, MAIN_SRC, &src,
                                     error);
    return ok && signature_add_attributes(signature, problem, NULL, error);
}

// Over all axes, the product of the taps that reach one element of src, each kept within limits.
static double taps_at_source(const struct problem *problem, double least, double most) {
    double taps = 1;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &problem->window.axes[i];
        const double width = resampling_is_linear(problem) && axis->input != axis->output ? 2 : 1;
        taps *= fmin(fmax(width * (double)axis->output / (double)axis->input, least), most);
    }
    return taps;
}

double resampling_terms(const struct problem *problem) {
    return !problem_is_forward(problem)    ? taps_at_source(problem, 1, (double)INFINITY)
           : resampling_is_linear(problem) ? exp2((double)problem->window.rank)
                                           : 1;
}

// Shrinking an image leaves some of its elements without a gradient.
static double live_share(const struct problem *problem, UNUSED const struct signature *signature,
                         UNUSED const struct argument *output) {
    return problem_is_forward(problem) ? 1 : taps_at_source(problem, 0, 1);
}

static bool only_copies(const struct problem *problem) {
    return problem_is_forward(problem) && !resampling_is_linear(problem);
}

static void choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const double terms = resampling_terms(problem);
    const double gain = problem_is_forward(problem) ? 1 : 1 / sqrt(terms);
    struct fill_rule *input = &datagen->recipe->rules[0];
    elementwise_choose_input(
        datagen, input,
        (struct elementwise_request){only_copies(problem) ? MAGNITUDES_WIDE : MAGNITUDES_ORDINARY,
                                     terms, gain});
    // A gradient without a sign would add up to more than a narrow type holds.
    if (!problem_is_forward(problem) && input->lowest == 0 && datagen->pass == PASS_EXACT)
        input->density = fmin(input->density, 8 / terms);
    datagen->recipe->misses_terms = !problem_is_forward(problem) && terms > 64;
    datagen_epilogue(datagen, elementwise_deviation(datagen, input) / gain);
}

static void choose_ties(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    ties_aim(datagen,
             (struct tie_request){&datagen->recipe->rules[0], NULL,
                                  problem_is_forward(problem) ? 1 : resampling_terms(problem)});
}

// Where elements are mixed or left out, each channel of each image is one point.
static void choose_edges(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct shape src = window_input_shape(&problem->window);
    const struct edge_request request = {.most = only_copies(problem) ? (double)INFINITY : 1e38,
                                         .has_specials = only_copies(problem)};
    const bool keeps_all = only_copies(problem) && taps_at_source(problem, 0, 1) == 1;
    if (problem_is_forward(problem))
        edges_choose_elementwise(datagen, &datagen->recipe->rules[0],
                                 keeps_all ? 1 : shape_count_between(&src, 2, src.rank), request);
}

// Models mostly double or halve their images.
static void random_axis(struct dice *dice, char letter, int most) {
    const int size = dice_size(dice, most);
    const int other =
        dice_one_in(dice, 2) ? dice_size(dice, most) : size * (1 + dice_below(dice, 4));
    const bool grows = !dice_one_in(dice, 3);
    text_printf(dice->line, "i%c%do%c%d", letter, grows ? size : other, letter,
                grows ? other : size);
}

static void random_case(struct dice *dice) {
    const int axes = 1 + dice_below(dice, 3);
    const bool forward = !dice_one_in(dice, 3);
    const char *types = forward ? "f32 f32 f32 bf16 s8 u8 s32 | f32 bf16 f16"
                                : "f32 f32 f32 bf16 | f32 f32 bf16 f16 s8";
    text_printf(dice->line, "--resampling --dir=%s",
                forward ? dice_pick(dice, "FWD_D FWD_I") : "BWD_D");
    const char *src = dice_pick(dice, types);
    text_printf(dice->line, " --sdt=%s --ddt=%s", src,
                dice_one_in(dice, 3) ? dice_pick(dice, types) : src);
    text_printf(dice->line, " --tag=%s", random_tag(dice, axes + 2, "abx axb aBx8b aBx16b | axb"));
    text_printf(dice->line, " --alg=%s", dice_pick(dice, "nearest linear"));
    if (forward && dice_one_in(dice, 6))
        text_printf(dice->line, " --attr-post-ops=%s",
                    dice_pick(dice, "sum sum:0.5+relu linear:2:1+sum:-1.3 sum+add:f32:per_oc"));
    else if (forward)
        random_plain_post_ops(dice, axes + 2);
    text_printf(dice->line, " mb%d", axes == 3 ? 1 + dice_below(dice, 2) : random_minibatch(dice));
    text_printf(dice->line, "ic%d", dice_size(dice, axes == 3 ? 20 : 40));
    for (const char *letter = &"dhw"[3 - axes]; *letter; letter++)
        random_axis(dice, *letter, axes == 1 ? 50 : axes == 2 ? 9 : 3);
}

// The sizes of dst are stated, or are those of src times a scale, rounded down in f32. A gradient
// has them in diff_dst, whatever its attributes say.
static bool size_outputs(const struct node_problem *work, struct window *window,
                         struct error *error) {
    const json_t *scales = json_object_get(work->node->attributes, "scales");
    struct shape sizes = graph_list(work->node, "sizes");
    if (!problem_is_forward(&work->problem)) {
        sizes = node_images(work, node_shape(work, 1)).shape;
        if (sizes.rank != window->rank + 2)
            return FAIL(error, "its src and its diff_dst differ in their number of dimensions");
        op_drop_axis(&sizes, 0);
        op_drop_axis(&sizes, 0);
    }
    if ((sizes.rank ? sizes.rank : (int64_t)json_array_size(scales)) != window->rank)
        return FAIL(error, "it needs 'sizes' or 'scales', with a value for each spatial dimension");
    for (int64_t i = 0; i < window->rank; i++) {
        struct window_axis *axis = &window->axes[SPATIAL_AXES - window->rank + i];
        const float scale = (float)json_number_value(json_array_get(scales, (size_t)i));
        const double size =
            sizes.rank ? (double)sizes.dims[i] : (double)((float)axis->input * scale);
        if (!(size >= 1 && size <= (double)MAX_ELEMENTS) || !axis->input)
            return FAIL(error, "a size of %g is out of range", size);
        axis->output = (int64_t)size;
    }
    return true;
}

// The gradient is given src only for its shape.
static bool from_node(struct node_problem *work, struct error *error) {
    const struct shape src = node_images(work, node_shape(work, 0)).shape;
    const bool is_forward = problem_is_forward(&work->problem);
    MUTABLE_PARAMS_OF(&work->problem, resampling_params)->algorithm =
        graph_has(work->node, "mode", "nearest") ? RESAMPLING_NEAREST : RESAMPLING_LINEAR;
    if (work->node->input_count > work->node->op->inputs.least)
        return node_lacks(work, "with a tensor for its sizes");
    if (!node_window_start(&src, &work->problem.window, error) ||
        !size_outputs(work, &work->problem.window, error) || !node_declare(work, error))
        return false;
    node_write_images(work, 0, is_forward ? PORT_DST : PORT_DIFF_SRC);
    return node_read_images(work, !is_forward, is_forward ? PORT_SRC : PORT_DIFF_DST, error) &&
           (!graph_has(work->node, "coordinate_transformation_mode", "align_corners") ||
            node_lacks(work, "with align_corners"));
}

static bool from_log(struct translation *work) {
    return translation_find_unary(work, "src", "dst") && translation_set_sizes(work) &&
           translation_take_unary(work) && translation_set_direction(work) &&
           translation_set_algorithm(work);
}

static void suggest(struct editor *editor) {
    editor_offer_option(editor, "tag", "aBx16b", EFFECT_NONE, "the channels in blocks of 16");
    editor_offer_option(editor, "tag", "aBx8b", EFFECT_NONE, "the channels in blocks of 8");
    editor_offer_option(editor, "alg", "nearest", EFFECT_ATTRIBUTE,
                        "the nearest element, without interpolation");
}

static const char *const algorithm_names[] = {"nearest", "linear", "resampling_nearest",
                                              "resampling_linear"};

static const struct option algorithm_option = {
    .name = "alg",
    .value_name = "ALG",
    .help = "nearest or linear",
    .default_text = "nearest",
    .sweeps = true,
    PARAMS_FIELD(choice, resampling_params, algorithm),
    OPTION_CHOICES(algorithm_names),
    .most = 2,
    .after = OPTION_STRIDES,
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"},      {OPTION_SDT}, {OPTION_DDT},  {OPTION_TAG},
    {.own = &algorithm_option}, {OPTION_MB},  OP_ATTRIBUTES, {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the images"},
    {PORT_DST, "the images at their new size"},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_SRC, "the gradient of src"},
    {0},
};

static const struct mistake mistakes[] = {
    [RESAMPLING_ALIGNS_CORNERS] = {"wrong-coordinates",
                                   "The corners of the two images are aligned; position o of dst "
                                   "lies at (o + 0.5) I / O - 0.5 in src."},
    [RESAMPLING_LACKS_HALF] = {"wrong-coordinates",
                               "Position o of dst is taken to lie at o I / O in src; it lies at "
                               "(o + 0.5) I / O - 0.5."},
    [RESAMPLING_ROUNDS_TIES_DOWN] = {"wrong-coordinates", "A position midway between two elements "
                                                          "takes the earlier one; take the later."},
    [RESAMPLING_PADS_WITH_ZEROS] = {"wrong-border", "The image is extended with zeros; repeat the "
                                                    "elements at its border."},
    [RESAMPLING_TAKES_OTHER_ALGORITHM] = {"wrong-function", "The result is that of the other "
                                                            "algorithm: nearest for linear, or the "
                                                            "reverse."},
    {0},
};

// The elements that linear downsampling reads along an axis: the two around each result's centre,
// or the one on which that lies.
static int64_t count_neighbours(const struct window_axis *axis) {
    int64_t count = 0;
    int64_t first_unread = 0;
    for (int64_t i = 0; i < axis->output; i++) {
        const double centre = ((double)i + 0.5) * (double)axis->input / (double)axis->output - 0.5;
        const int64_t end = (int64_t)ceil(centre) + 1;
        count += end - number_max((int64_t)floor(centre), first_unread);
        first_unread = end;
    }
    return count;
}

// Downsampling may skip elements of src.
static void trim_work(const struct problem *problem, const struct signature *signature,
                      struct work *work) {
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &problem->window.axes[i];
        if (axis->output >= axis->input)
            continue;
        const int64_t read = resampling_is_linear(problem) ? count_neighbours(axis) : axis->output;
        work_read_share(work, signature, PORT_SRC, (double)read / (double)axis->input);
    }
}

const struct op resampling_op = {
    .name = "resampling",
    .summary = "nearest or linear scaling of images",
    .example = "mb2ic16ih7oh14",
    .csv_columns = "%dir%,%sdt%,%ddt%,%tag%,%alg%",
    .ports = ports,
    .options = options,
    .params = PARAMS(resampling_params),
    .syntax = &resampling_syntax,
    .declare = declare,
    .describe = describe_images,
    .from_node = from_node,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .choose_ties = choose_ties,
    .choose_edges = choose_edges,
    .reference = resampling_reference,
    .propagate = propagate_linear,
    .random_case = random_case,
    .taps = resampling_terms,
    .live_share = live_share,
    .log_names = {"resampling"},
    .from_log = from_log,
    .mistakes = mistakes,
    .suggest = suggest,
    .trim_work = trim_work,
};
