#include "ops/prelu/prelu.h"

#include <math.h>

#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/random_options.h"
#include "data/ties.h"
#include "graph/node_problem.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "ops/common/changes.h"
#include "ops/common/fold.h"
#include "problem/description.h"
#include "problem/option_types.h"

// Every backward direction gives both gradients. The library chooses the layouts of all but src and
// the weights.
static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct shape *shapes = problem->shapes;
    const enum dtype *dtypes = problem->dtypes;
    if (!fold_check(problem, "the weights", error) ||
        !signature_add_main(signature, problem, PORT_SRC, USE_READ, MAIN_SRC, &shapes[0], error) ||
        !signature_add_main(signature, problem, PORT_WEI, USE_READ, MAIN_WEI, &shapes[1], error))
        return false;
    if (problem_is_forward(problem)) {
        signature_add(signature, PORT_DST, USE_WRITTEN, dtypes[MAIN_SRC], &shapes[0]);
    } else {
        const struct fold fold = fold_of(problem);
        signature_add(signature, PORT_DIFF_DST, USE_READ, dtypes[MAIN_SRC], &shapes[0]);
        signature_add(signature, PORT_DIFF_SRC, USE_WRITTEN, dtypes[MAIN_SRC], &shapes[0]);
        signature_add(signature, PORT_DIFF_WEI, USE_WRITTEN, dtypes[MAIN_WEI], &shapes[1]);
        signature->inner_bytes = fold_scratch_bytes(&fold);
    }
    return signature_add_attributes(signature, problem, NULL, error);
}

// Slopes have either sign. They are below 1 in size, and in the mirrored pass above it.
static void choose_data(const struct datagen *datagen) {
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    struct fill_rule *wei = datagen_rule(datagen, PORT_WEI, 0);
    struct fill_rule *incoming = datagen_rule(datagen, PORT_DIFF_DST, 0);
    elementwise_choose_input(
        datagen, src,
        (struct elementwise_request){incoming ? MAGNITUDES_ORDINARY : MAGNITUDES_WIDE, 4, 1});
    datagen_quantization(datagen, QUANTIZED_WEI, wei);
    datagen_multiplier(datagen, wei, datagen->pass == PASS_MIRRORED ? 1.8 : 0.45);
    wei->negated = datagen->pass == PASS_MIRRORED;
    if (incoming) {
        // The signs of src alone are mirrored, so that each term counts in one of the two passes.
        datagen_addend(datagen, incoming, TYPICAL_FACTOR);
        incoming->negated = false;
        datagen->recipe->misses_terms = true;
    }
    // The sums for integer weights have few and small terms, or they would all saturate.
    if (incoming && datagen->pass == PASS_EXACT && datagen_type(datagen, wei)->bits <= 8)
        incoming->density = fmin(1, 32 / (double)(1 + fold_of(datagen->problem).terms));
    datagen_epilogue(datagen, elementwise_deviation(datagen, src));
}

static void choose_ties(const struct datagen *datagen) {
    const char *port = problem_is_forward(datagen->problem) ? PORT_SRC : PORT_DIFF_DST;
    ties_aim(datagen, (struct tie_request){datagen_rule(datagen, port, 0),
                                           datagen_rule(datagen, PORT_WEI, 0), 1});
}

static void choose_edges(const struct datagen *datagen) {
    if (problem_is_forward(datagen->problem))
        edges_choose_elementwise(
            datagen, datagen_rule(datagen, PORT_SRC, 0), 1,
            (struct edge_request){.most = (double)INFINITY, .has_specials = true});
}

// Only a negative src reaches the gradient of the weights.
static double live_share(const struct problem *problem, UNUSED const struct signature *signature,
                         const struct argument *output) {
    return !argument_is(output, PORT_DIFF_WEI) ||
           (dtype_info(problem->dtypes[MAIN_SRC])->lowest < 0 && fold_of(problem).terms > 0);
}

// The weights are mostly those of a model: one for each channel, for all, or for each element.
static void random_case(struct dice *dice) {
    const int rank = random_rank(dice, 1);
    const bool forward = dice_one_in(dice, 2);
    const int usual[] = {2, 2, 0, -1};
    const int mask =
        dice_one_in(dice, 4) ? dice_below(dice, 1 << rank) : usual[dice_below(dice, 4)];
    const char *tag = random_tag(dice, rank, "abx abx axb axb aBx8b aBx16b");
    text_printf(dice->line, "--prelu --stag=%s:%s", tag,
                dice_one_in(dice, 2)   ? "any"
                : dice_one_in(dice, 2) ? tag
                                       : random_tag(dice, rank, "abx axb"));
    text_printf(dice->line, " --dir=%s", forward ? dice_pick(dice, "FWD_D FWD_I") : "BWD_DW");
    text_printf(dice->line, " --sdt=%s",
                dice_pick(dice, forward ? "f32 f32 bf16 bf16:f32 s8 u8:s8 s8:f32 | f32 f32:bf16 "
                                          "s8:bf16 f32:s8 s32 s32:f32 f16 f16:f32"
                                        : "f32 f32 f32 bf16 bf16:f32 | f32 f32:bf16 f16 s8:f32"));
    struct shape shape = {0};
    while (shape.rank < rank)
        shape_append(&shape, dice_wide_one_in(dice, 200) ? 0
                             : dice_one_in(dice, 4 * rank)
                                 ? dice_size(dice, 70)
                                 : dice_size(dice, shape.rank == 1 ? 40 : 7));
    const struct shape weights = shape_masked(&shape, mask & ((1 << rank) - 1));
    text_printf(dice->line, " %s:%s", shape_text(&shape).text, shape_text(&weights).text);
}

// A vector of slopes lies along the channels, unless the node says otherwise. Any other tensor of
// them is aligned with the last axes of src.
static bool from_node(struct node_problem *work, struct error *error) {
    const struct shape *slopes = node_shape(work, 1);
    const struct view src = node_view(work, 0);
    struct view weights = view_widened(node_view(work, 1), src.shape.rank);
    if (slopes->rank > src.shape.rank)
        return FAIL(error, "its slopes have more dimensions than its input");
    if (slopes->rank == 1 && src.shape.rank > 1 && graph_has(work->node, "data_format", "NCX") &&
        graph_flag(work->node, "per_channel_broadcast", true))
        weights = view_swapped(weights, 1, src.shape.rank - 1);
    const bool is_forward = problem_is_forward(&work->problem);
    work->problem.shapes[0] = src.shape;
    work->problem.shapes[1] = weights.shape;
    if (!node_declare(work, error))
        return false;
    node_write(work, 0, is_forward ? PORT_DST : PORT_DIFF_SRC, node_shape(work, 0));
    node_write(work, 1, PORT_DIFF_WEI, slopes);
    return node_read(work, 0, PORT_SRC, 0, src, error) &&
           node_read(work, 1, PORT_WEI, 0, weights, error) &&
           (is_forward || node_read_alike(work, 2, PORT_DIFF_DST, node_view(work, 2), error));
}

static bool from_log(struct translation *work) {
    return translation_find_unary(work, "src", "dst") &&
           translation_find(work, MAIN_WEI, "wei", 0) && translation_set_sizes(work) &&
           translation_set_direction(work) && translation_take(work, MAIN_SRC, false) &&
           translation_take(work, MAIN_WEI, work->main[MAIN_WEI]->was_any);
}

static void suggest(struct editor *editor) {
    changes_expand_broadcast(editor, editor->original->shapes[0].rank);
}

static const struct option types_option = {
    .name = "sdt",
    .value_name = "SRC:WEI",
    .help = "the data types of src, which dst has too, and of the weights",
    .default_text = "f32:f32",
    .sweeps = true,
    PROBLEM_FIELD(dtypes, dtypes),
    .tensors = TENSOR_SRC | TENSOR_WEI,
    .after = OPTION_DT_SINGLE,
};

static const struct option tags_option = {
    .name = "stag",
    .value_name = "SRC:WEI",
    .help = "the layouts of src, which dst follows, and of the weights",
    .default_text = "abx:any",
    .sweeps = true,
    PROBLEM_FIELD(tags, tags),
    .tensors = TENSOR_SRC | TENSOR_WEI,
    .after = OPTION_STAG,
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"}, {.own = &types_option}, {.own = &tags_option},
    OP_ATTRIBUTES,         {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_WEI, "the slopes of its negative part", PORT_IS_BROADCAST},
    {PORT_DST, "the result"},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_SRC, "the gradient of src"},
    {PORT_DIFF_WEI, "the gradient of the weights"},
    {0},
};

static const struct mistake mistakes[] = {
    [PRELU_TAKES_MAXIMUM] = {"wrong-branch",
                             "The branch is chosen as by max(x, slope x), which is right only for "
                             "slopes up to 1; test the sign of x."},
    [PRELU_SHARES_FIRST_SLOPE] = {"mask-ignored",
                                  "Every element gets the first slope; follow the weights' shape."},
    [PRELU_ZERO_IS_POSITIVE] = {"wrong-branch", "Where src is 0 the gradient passes unchanged, but "
                                                "the slope applies there; test x > 0."},
    [PRELU_SUMS_POSITIVE_TOO] = {"wrong-branch", "The gradient of the weights also counts the "
                                                 "elements where src is positive."},
    [PRELU_LOSES_LAST] = {"lost-tail", "The last of the elements that share a weight is missing "
                                       "from its gradient; check the tail of that loop."},
    {0},
};

// Every backward direction gives both gradients.
static void describe(const struct problem *problem, UNUSED const struct signature *signature,
                     struct description *description) {
    if (!problem_is_forward(problem))
        description_restate(description, "dir", "BWD_DW", FEATURE_CLAIMED);
}

const struct op prelu_op = {
    .name = "prelu",
    .summary = "a leaky relu with learned slopes",
    .example = "2x16x7x7:1x16x1x1",
    .csv_columns = "%dir%,%sdt%,%stag%",
    .ports = ports,
    .options = options,
    .syntax = &fold_syntax,
    .declare = declare,
    .describe = describe,
    .from_node = from_node,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .choose_ties = choose_ties,
    .choose_edges = choose_edges,
    .reference = prelu_reference,
    .propagate = prelu_propagate,
    .random_case = random_case,
    .live_share = live_share,
    .log_names = {"prelu"},
    .from_log = from_log,
    .mistakes = mistakes,
    .suggest = suggest,
    .simplify = fold_drop_axis,
};
