#include "ops/reduction/reduction.h"

#include <float.h>
#include <math.h>

#include "data/random_options.h"
#include "graph/node_problem.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "ops/common/fold.h"
#include "problem/editor.h"
#include "problem/option_types.h"
#include "tensor/rows.h"

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct shape *shapes = problem->shapes;
    if (!fold_check(problem, "dst", error) ||
        !signature_add_main(signature, problem, PORT_SRC, USE_READ, MAIN_SRC, &shapes[0], error) ||
        !signature_add_main(signature, problem, PORT_DST, USE_WRITTEN, MAIN_DST, &shapes[1], error))
        return false;
    const struct fold fold = fold_of(problem);
    const struct rows rows = rows_along(&shapes[0], (int)shapes[0].rank - 1);
    signature->inner_bytes = fmax(fold_scratch_bytes(&fold), rows_block_bytes(&rows));
    return signature_add_attributes(signature, problem, NULL, error);
}

static double live_share(const struct problem *problem, UNUSED const struct signature *signature,
                         UNUSED const struct argument *output) {
    return fold_of(problem).terms > 0;
}

// Half of the cases reduce the last axes of plain tensors, which is what vector kernels take.
static void random_sizes(struct dice *dice, int rank, bool has_rows) {
    const int all = (1 << rank) - 1;
    const int kept = has_rows ? (1 << dice_below(dice, rank)) - 1 : dice_below(dice, all);
    const int longest = dice_one_in(dice, 3) ? dice_below(dice, rank) : -1;
    struct shape shape = {0};
    for (int axis = 0; axis < rank; axis++) {
        const int size = dice_size(dice, axis == longest ? 1200 / rank / rank : axis == 1 ? 34 : 6);
        const bool is_kept = kept >> axis & 1;
        shape_append(&shape,
                     is_kept && dice_wide_one_in(dice, 200) ? 0 : size + (!is_kept && size == 1));
    }
    const struct shape dst = shape_masked(&shape, kept);
    text_printf(dice->line, " %s:%s", shape_text(&shape).text, shape_text(&dst).text);
}

static void random_case(struct dice *dice) {
    const int rank = random_rank(dice, 1);
    const bool has_powers = dice_one_in(dice, 4);
    const bool has_rows = !has_powers && dice_one_in(dice, 2);
    const char *src =
        dice_pick(dice, has_powers ? "f32 f32 bf16 | f32 f16" : "f32 f32 bf16 s8 u8 | f32 f16");
    text_printf(dice->line, "--reduction --sdt=%s --ddt=%s", src,
                dice_one_in(dice, 2) ? src : dice_pick(dice, "f32 f32 bf16 s32 s8 u8"));
    if (!has_rows) {
        text_printf(dice->line, " --stag=%s", random_tag(dice, rank, "abx axb aBx8b aBx16b"));
        if (dice_one_in(dice, 3))
            text_printf(dice->line, " --dtag=%s", random_tag(dice, rank, "abx axb aBx16b"));
    }
    if (has_powers) {
        text_printf(dice->line, " --alg=norm_lp_%s",
                    dice_pick(dice, "max sum power_p_max power_p_sum"));
        text_printf(dice->line, " --p=%s", dice_pick(dice, "1 2 2 3 1.5 | 2.7 8"));
        text_printf(dice->line, " --eps=%s", dice_pick(dice, "0 0.5 1e-5 | 1e-12 30"));
    } else {
        text_printf(dice->line, " --alg=%s", dice_pick(dice, "max min sum sum mul mean"));
    }
    if (dice_one_in(dice, 6))
        text_printf(dice->line, " --attr-post-ops=%s",
                    dice_pick(dice, "sum sum:0.5+relu linear:2:1+sum:-1.3 sum+add:f32:per_oc"));
    else
        random_plain_post_ops(dice, rank);
    random_sizes(dice, rank, has_rows);
}

// One bit for each axis that a node reduces. The gradient of a bias keeps only the channels.
static bool find_reduced_axes(const struct graph_node *node, int64_t rank, int *mask,
                              struct error *error) {
    const struct shape axes = graph_list(node, "axes");
    if (graph_is(node, "BiasAddBackward")) {
        if (rank < 2)
            return FAIL(error, "its input needs a dimension of channels");
        *mask = ~(1 << (graph_has(node, "data_format", "NCX") ? 1 : rank - 1));
    }
    for (const int64_t *axis = axes.dims; axis < axes.dims + axes.rank; axis++) {
        if (*axis < -rank || *axis >= rank || *mask >> (*axis + rank) % rank & 1)
            return FAIL(error, "its axes must be its input's, and name each at most once");
        *mask |= 1 << (*axis + rank) % rank;
    }
    return true;
}

static bool from_node(struct node_problem *work, struct error *error) {
    static const struct {
        const char *kind;
        struct reduction_params params;
    } kinds[] = {
        {"ReduceL1", {REDUCTION_POWER_SUM, 1}}, {"ReduceL2", {REDUCTION_NORM_SUM, 2}},
        {"ReduceMax", {REDUCTION_MAX, 1}},      {"ReduceMean", {REDUCTION_MEAN, 1}},
        {"ReduceMin", {REDUCTION_MIN, 1}},      {"ReduceProd", {REDUCTION_MUL, 1}},
        {"ReduceSum", {REDUCTION_SUM, 1}},      {"BiasAddBackward", {REDUCTION_SUM, 1}},
    };
    const struct shape *input = node_shape(work, 0);
    const struct view src = node_view(work, 0);
    struct shape output = {0};
    int mask = 0;
    if (work->node->input_count > 1)
        return node_lacks(work, "with a tensor for its axes");
    if (!find_reduced_axes(work->node, input->rank, &mask, error))
        return false;
    *MUTABLE_PARAMS_OF(&work->problem, reduction_params) =
        kinds[names_find(NAMES_IN(kinds, kind), work->node->op->kind)].params;
    work->problem.shapes[0] = src.shape;
    work->problem.shapes[1] = shape_masked(&src.shape, ~mask);
    for (int axis = 0; axis < input->rank; axis++) {
        if (!(mask >> axis & 1) || graph_flag(work->node, "keep_dims", false))
            shape_append(&output, work->problem.shapes[1].dims[axis]);
    }
    if (!node_declare(work, error))
        return false;
    node_write(work, 0, PORT_DST, &output);
    return node_read(work, 0, PORT_SRC, 0, src, error);
}

// A log has p and eps for every algorithm, though only the norms use them.
static bool from_log(struct translation *work) {
    return translation_find(work, MAIN_SRC, "src", 0) &&
           translation_find(work, MAIN_DST, "dst", 0) && translation_set_sizes(work) &&
           translation_take(work, MAIN_SRC, false) &&
           translation_take(work, MAIN_DST, work->main[MAIN_DST]->was_any) &&
           translation_set_algorithm(work) &&
           (!reduction_has_powers(reduction_params(&work->problem)) ||
            (translation_set(work, "p", translation_auxiliary(work, "p:").text) &&
             translation_set(work, "eps", translation_auxiliary(work, "eps:").text)));
}

// Vector kernels reduce the rows of a plain matrix, and compute no norms.
static void suggest(struct editor *editor) {
    const struct problem *original = editor->original;
    const struct fold fold = fold_of(original);
    struct problem *edited = editor_edit(editor);
    edited->shapes[0] = (struct shape){2, {fold.outputs, fold.terms}};
    edited->shapes[1] = (struct shape){2, {fold.outputs, 1}};
    edited->tags[MAIN_SRC] = (struct tag){"abx"};
    edited->tags[MAIN_DST] = (struct tag){"any"};
    if (!signature_get(&editor->signature, PORT_OPERAND, 0))
        editor_offer(editor, EFFECT_PADDED, FAMILY_BROADCAST,
                     "src transposed beforehand, so that the reduced dimensions are last");
    if (reduction_has_powers(reduction_params(original)))
        editor_offer_option(editor, "alg", "sum", EFFECT_ATTRIBUTE,
                            "a plain sum, with the powers and what follows them done elsewhere");
}

static const char *const algorithm_names[] = {
    "max",
    "min",
    "sum",
    "mul",
    "mean",
    "norm_lp_max",
    "norm_lp_sum",
    "norm_lp_power_p_max",
    "norm_lp_power_p_sum",
    "reduction_max",
    "reduction_min",
    "reduction_sum",
    "reduction_mul",
    "reduction_mean",
    "reduction_norm_lp_max",
    "reduction_norm_lp_sum",
    "reduction_norm_lp_power_p_max",
    "reduction_norm_lp_power_p_sum",
};

static const struct option algorithm_option = {
    .name = "alg",
    .value_name = "ALG",
    .help = "max, min, sum, mul, mean, norm_lp_max, norm_lp_sum, norm_lp_power_p_max or "
            "norm_lp_power_p_sum",
    .default_text = "sum",
    .sweeps = true,
    PARAMS_FIELD(choice, reduction_params, algorithm),
    OPTION_CHOICES(algorithm_names),
    .most = REDUCTION_COUNT,
    .after = OPTION_STRIDES,
};

static const struct option power_option = {
    .name = "p",
    .value_name = "X",
    .help = "the power of a norm, at least 1",
    .default_text = "1",
    .sweeps = true,
    PARAMS_FIELD(float, reduction_params, p),
    .least = -(double)INFINITY,
    .most = (double)INFINITY,
    .after = OPTION_STRIDES,
};

static const struct option epsilon_option = {
    .name = "eps",
    .value_name = "X",
    .help = "what a norm adds to its sum of powers, or the least that it takes that sum to be",
    .default_text = "0",
    .sweeps = true,
    PARAMS_FIELD(float, reduction_params, epsilon),
    .least = -(double)FLT_MAX,
    .most = (double)FLT_MAX,
    .after = OPTION_STRIDES,
};

static const struct op_option options[] = {
    {OPTION_SDT},
    {OPTION_DDT},
    {OPTION_STAG, "abx"},
    {OPTION_DTAG},
    {.own = &algorithm_option},
    {.own = &power_option},
    {.own = &epsilon_option},
    OP_ATTRIBUTES,
    {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result"},
    {0},
};

#define TAIL_ADVICE(elements) elements " missing from each result; check the tail of that loop."

static const struct mistake mistakes[] = {
    [REDUCTION_LOSES_LAST] = {"lost-tail", TAIL_ADVICE("The last element is")},
    [REDUCTION_LOSES_TAIL_OF_8] = {"lost-tail",
                                   TAIL_ADVICE("The elements after the last whole 8 are")},
    [REDUCTION_LOSES_TAIL_OF_16] = {"lost-tail",
                                    TAIL_ADVICE("The elements after the last whole 16 are")},
    [REDUCTION_STARTS_FROM_ZERO] = {"wrong-start",
                                    "A zero takes part in the maximum or minimum; start from the "
                                    "first element, and keep padding and unused lanes out."},
    [REDUCTION_DIVIDES_BY_ONE_LESS] =
        {"wrong-divisor", "The sum is divided by one less than the number of elements."},
    [REDUCTION_DIVIDES_BY_PADDED] = {"wrong-divisor",
                                     "The sum is divided by the number of elements "
                                     "rounded up to a multiple of 16."},
    [REDUCTION_IGNORES_EPSILON] = {"wrong-epsilon", "Epsilon is ignored."},
    [REDUCTION_EPSILON_AFTER_ROOT] = {"wrong-epsilon",
                                      "Epsilon is applied after the root; apply it to the sum."},
    [REDUCTION_EPSILON_OTHER_WAY] = {"wrong-epsilon",
                                     "Epsilon is added where it is a least value, or the reverse."},
    [REDUCTION_KEEPS_SIGNS] = {"sign-kept", "The elements are raised to the power with their "
                                            "signs; take their magnitudes first."},
    {0},
};

const struct op reduction_op = {
    .name = "reduction",
    .summary = "a sum, mean, product, extreme or norm along some axes",
    .example = "2x16x7x7:2x16x1x1",
    .csv_columns = "%sdt%,%ddt%,%stag%,%dtag%,%alg%",
    .ports = ports,
    .options = options,
    .params = PARAMS(reduction_params),
    .syntax = &fold_syntax,
    .declare = declare,
    .from_node = from_node,
    .name_axes = op_name_axes_by_place,
    .choose_data = reduction_choose_data,
    .choose_ties = reduction_choose_ties,
    .choose_edges = reduction_choose_edges,
    .reference = reduction_reference,
    .propagate = reduction_propagate,
    .random_case = random_case,
    .live_share = live_share,
    .log_names = {"reduction"},
    .from_log = from_log,
    .mistakes = mistakes,
    .suggest = suggest,
    .simplify = fold_drop_axis,
};
