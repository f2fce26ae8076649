// Pooling: the maximum or the average of a window.
#include "ops/pool/pool.h"

#include <math.h>

#include "data/datagen.h"
#include "data/dice.h"
#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/fill.h"
#include "data/random_options.h"
#include "data/target.h"
#include "data/ties.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "ops/common/changes.h"
#include "ops/common/descriptions.h"
#include "ops/common/live_share.h"
#include "ops/common/node_window.h"
#include "ops/common/window_work.h"
#include "ops/pool/reference.h"
#include "problem/op.h"
#include "problem/option_types.h"

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const bool forward = problem_is_forward(problem);
    if (!op_has_direction(problem, error) || !window_check(&problem->window, WINDOW_POOLING, error))
        return false;
    const struct shape src = window_input_shape(&problem->window);
    const struct shape dst = window_output_shape(&problem->window);
    if (window_taps(&problem->window) > (double)MAX_ELEMENTS)
        return FAIL(error, "the window has too many elements to address");
    // The gradient of a maximum goes to where the forward pass found it.
    const bool reads_src = forward || pool_params(problem)->algorithm == POOLING_MAX;
    return (!reads_src ||
            signature_add_main(signature, problem, PORT_SRC, USE_READ, MAIN_SRC, &src, error)) &&
           (forward || signature_add_main(signature, problem, PORT_DIFF_SRC, USE_WRITTEN, MAIN_SRC,
                                          &src, error)) &&
           signature_add_main(signature, problem, forward ? PORT_DST : PORT_DIFF_DST,
                              forward ? USE_WRITTEN : USE_READ, MAIN_DST, &dst, error) &&
           signature_add_attributes(signature, problem, NULL, error);
}

static void choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const bool takes_maximum = pool_params(problem)->algorithm == POOLING_MAX;
    const double taps = window_taps(&problem->window);
    const double gain = takes_maximum ? 1 : sqrt(taps);
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    datagen->recipe->misses_curve = true;
    if (!problem_is_forward(problem))
        datagen_multiplier(datagen, datagen_rule(datagen, PORT_DIFF_DST, 0), TYPICAL_FACTOR);
    if (src)
        elementwise_choose_input(datagen, src,
                                 (struct elementwise_request){MAGNITUDES_ORDINARY, taps, gain});
    // A maximum that starts from zero is wrong only if its whole window is negative.
    if (src && takes_maximum && datagen->pass == PASS_MIRRORED && src->below > 0)
        src->above = 0;
    datagen_epilogue(datagen, src ? elementwise_deviation(datagen, src) / gain : TYPICAL_FACTOR);
}

static void choose_ties(const struct datagen *datagen) {
    if (problem_is_forward(datagen->problem))
        ties_aim(datagen, (struct tie_request){datagen_rule(datagen, PORT_SRC, 0), NULL, 1});
}

// Each channel of each image is one point, which shows a maximum that starts too high. A sum of it
// must not pass the range of f32 or s32.
static void choose_edges(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const bool takes_maximum = pool_params(problem)->algorithm == POOLING_MAX;
    // A maximum may start from the lowest value of a float dst.
    const struct dtype_info *dst = dtype_info(problem->dtypes[MAIN_DST]);
    const double most_maximum = dst->is_integer ? (double)INFINITY : dst->highest;
    const double most_sum = problem->dtypes[MAIN_SRC] == DTYPE_S32 ? 0x1p30 : 1e38;
    const struct edge_request request = {
        .most = takes_maximum ? most_maximum : most_sum / window_taps(&problem->window)};
    if (!problem_is_forward(problem) ||
        (!takes_maximum && !edge_points_has_function(problem, request)))
        return;
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    const struct shape *shape = &datagen_argument(datagen, src)->shape;
    edges_choose_elementwise(datagen, src, shape_count_between(shape, 2, shape->rank), request);
}

static void random_case(struct dice *dice) {
    const int axes = 1 + dice_below(dice, 3);
    const bool forward = !dice_one_in(dice, 3);
    text_printf(dice->line, "--pool --dir=%s", forward ? dice_pick(dice, "FWD_I FWD_D") : "BWD_D");
    text_printf(dice->line, " --dt=%s",
                dice_pick(dice, forward ? "f32 f32 bf16 s8 u8 s32 | f32 f32 bf16 f16 f8_e5m2 s8:u8 "
                                          "u8:s8 u8:f32 s8:f32 f32:u8 f32:bf16"
                                        : "f32 f32 bf16 | f32 bf16 f16"));
    text_printf(dice->line, " --alg=%s", dice_pick(dice, "max avg_p avg_np"));
    text_printf(dice->line, " --tag=%s", random_tag(dice, axes + 2, "abx axb aBx8b aBx16b | axb"));
    if (forward && dice->is_wide)
        random_plain_post_ops(dice, axes + 2);
    else if (forward && dice_one_in(dice, 3))
        text_printf(dice->line, " --attr-post-ops=%s",
                    dice_pick(dice, "relu linear:0.5:-1 add:f32:per_oc mul:s8:per_tensor+tanh"));
    text_printf(dice->line, " mb%d", dice->is_wide ? random_minibatch(dice) : 2);
    text_printf(dice->line, "ic%d", dice_size(dice, dice_wide_one_in(dice, 5) ? 150 : 40));
    random_window(dice, axes, false);
}

static double count_taps(const struct problem *problem) {
    return window_taps(&problem->window);
}

static double live_share(const struct problem *problem, const struct signature *signature,
                         const struct argument *output) {
    return live_share_of_window(problem, signature, output,
                                pool_params(problem)->algorithm == POOLING_MAX &&
                                    !problem_is_forward(problem));
}

// The gradient of an average reads nothing of src, and so is told its shape.
static bool from_node(struct node_problem *work, struct error *error) {
    const struct graph_node *node = work->node;
    const struct shape kernel = graph_list(node, "kernel");
    const bool is_forward = problem_is_forward(&work->problem);
    const bool takes_maximum = node->op->algorithm == ALG_MAX;
    const bool reads_src = is_forward || takes_maximum;
    struct shape src = *node_shape(work, 0);
    MUTABLE_PARAMS_OF(&work->problem, pool_params)->algorithm =
        takes_maximum                            ? POOLING_MAX
        : graph_flag(node, "exclude_pad", false) ? POOLING_AVERAGE
                                                 : POOLING_AVERAGE_WITH_PADDING;
    if (!reads_src && !node_stated_shape(work, "src_shape", 1, &src, error))
        return false;
    src = node_images(work, &src).shape;
    if (!node_window_start(&src, &work->problem.window, error) ||
        !node_window_place(node, &kernel, false, &work->problem.window, error) ||
        !node_declare(work, error))
        return false;
    node_write_images(work, 0, is_forward ? PORT_DST : PORT_DIFF_SRC);
    return (!reads_src || node_read_images(work, 0, PORT_SRC, error)) &&
           (is_forward || node_read_images(work, reads_src, PORT_DIFF_DST, error));
}

static bool from_log(struct translation *work) {
    const bool is_old_average =
        strcmp(translation_auxiliary(work, "alg:").text, "pooling_avg") == 0;
    return translation_find_unary(work, "src", "dst") && translation_set_sizes(work) &&
           translation_take_unary(work) && translation_set_direction(work) &&
           (is_old_average ? translation_set(work, "alg", "avg_np")
                           : translation_set_algorithm(work));
}

static const char *const poolings[] = {"max",
                                       "avg_np",
                                       "avg_p",
                                       "pooling_max",
                                       "pooling_avg_exclude_padding",
                                       "pooling_avg_include_padding"};

static const struct option algorithm_option = {
    "alg",
    NULL,
    "ALG",
    "max, avg_np (an average without padding) or avg_p (with it)",
    "max",
    SCOPE_PROBLEM,
    true,
    PARAMS_FIELD(choice, pool_params, algorithm),
    OPTION_CHOICES(poolings),
    .most = 3,
    .after = OPTION_STRIDES};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result"},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_SRC, "the gradient of src"},
    {0},
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"}, {OPTION_DT_PAIR}, {OPTION_TAG},  {.own = &algorithm_option},
    {OPTION_MB},           OP_ATTRIBUTES,    {OPTION_NONE},
};

// The gradient of a maximum reads the workspace in place of src.
static void trim_work(const struct problem *problem, const struct signature *signature,
                      struct work *work) {
    window_work_trim(problem, signature, work);
    work_read_share(work, signature, PORT_SRC, problem_is_forward(problem));
}

const struct op pool_op = {
    .name = "pool",
    .summary = "max and average pooling",
    .example = "mb2ic16ih14oh7kh3sh2ph1",
    .csv_columns = "%dir%,%sdt%,%tag%,%alg%",
    .ports = ports,
    .options = options,
    .syntax = &syntax_window,
    .window_kind = WINDOW_POOLING,
    .declare = declare,
    .describe = describe_window,
    .from_node = from_node,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .choose_ties = choose_ties,
    .choose_edges = choose_edges,
    .random_case = random_case,
    .reference = pooling_build,
    .propagate = pooling_propagate,
    .params = PARAMS(pool_params),
    .log_names = {"pooling", "pooling_v2"},
    .taps = count_taps,
    .live_share = live_share,
    .from_log = from_log,
    .suggest = changes_of_window,
    .trim_work = trim_work,
};
