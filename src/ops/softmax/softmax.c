#include "ops/softmax/softmax.h"

#include "data/random_companions.h"
#include "data/random_options.h"
#include "graph/node_problem.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "ops/common/descriptions.h"
#include "problem/option_types.h"
#include "tensor/rows.h"

// The gradients follow dst, which has the layout that the forward pass gave it.
static bool declare_backward(const struct problem *problem, struct signature *signature,
                             struct error *error) {
    const struct shape *shape = &problem->shapes[0];
    const enum dtype *dtypes = problem->dtypes;
    const struct tag *tag =
        &problem->tags[tag_is_any(&problem->tags[MAIN_DST]) ? MAIN_SRC : MAIN_DST];
    struct argument *dst = signature_add(signature, PORT_DST, USE_READ, dtypes[MAIN_DST], shape);
    signature_add(signature, PORT_DIFF_DST, signature_input_use(problem), dtypes[MAIN_DST], shape);
    signature_add(signature, PORT_DIFF_SRC, USE_WRITTEN, dtypes[MAIN_SRC], shape);
    return signature_set_layout(dst, tag, NULL, error);
}

static bool declare_forward(const struct problem *problem, struct signature *signature,
                            struct error *error) {
    const struct shape *shape = &problem->shapes[0];
    return signature_add_main(signature, problem, PORT_SRC, signature_input_use(problem), MAIN_SRC,
                              shape, error) &&
           signature_add_main(signature, problem, PORT_DST, USE_WRITTEN, MAIN_DST, shape, error);
}

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct softmax_params *params = softmax_params(problem);
    if (!op_has_direction(problem, error) || !op_has_axis(&problem->shapes[0], params->axis, error))
        return false;
    if (!(problem_is_forward(problem) ? declare_forward : declare_backward)(problem, signature,
                                                                            error))
        return false;
    const struct rows rows = rows_along(&problem->shapes[0], params->axis);
    signature->inner_bytes = SOFTMAX_ROW_BYTES * (double)rows.count + rows_block_bytes(&rows);
    return signature_add_attributes(signature, problem, NULL, error);
}

// A row of one element has a constant result. An 8-bit dst can show only a row's largest values,
// and u8 no logarithm at all.
static double live_share(const struct problem *problem, UNUSED const struct signature *signature,
                         const struct argument *output) {
    const struct softmax_params *params = softmax_params(problem);
    const int64_t length = output->shape.dims[params->axis];
    if (length <= 1 ||
        (params->algorithm == SOFTMAX_LOG && output->dtype == DTYPE_U8 && !problem->post_ops.count))
        return 0;
    return dtype_info(output->dtype)->bits <= 8 ? 1 / (double)length : 1;
}

static void random_case(struct dice *dice) {
    const int rank = random_rank(dice, 2);
    const bool is_forward = !dice_one_in(dice, 3);
    const char *types =
        is_forward ? "f32 f32 f32 bf16 f16 s8 u8 | f32 f32 bf16 f8_e4m3" : "f32 f32 f32 bf16 f16";
    text_printf(dice->line, "--softmax --dir=%s",
                is_forward ? dice_pick(dice, "FWD_D FWD_I") : "BWD_D");
    const char *src = dice_pick(dice, types);
    const char *dst = dice_one_in(dice, 2) ? src : dice_pick(dice, types);
    const bool is_int8 = src[1] == '8' || dst[1] == '8';
    text_printf(dice->line, " --sdt=%s --ddt=%s", src, dst);
    text_add(dice->line, strcmp(src, dst) == 0 && dice_one_in(dice, 3) ? " --inplace=true" : "");
    text_printf(dice->line, " --stag=%s", random_tag(dice, rank, "abx abx axb aBx8b aBx16b"));
    if (dice_wide_one_in(dice, 10))
        text_printf(dice->line, " --dtag=%s", random_tag(dice, rank, "abx axb"));
    text_printf(
        dice->line, " --alg=%s",
        dice_pick(dice, "SOFTMAX SOFTMAX LOGSOFTMAX | SOFTMAX LOGSOFTMAX SOFTMAX_INF_AS_ZERO"));
    text_printf(dice->line, " --axis=%d", dice_one_in(dice, 2) ? 1 : dice_below(dice, rank));
    if (is_int8)
        random_common_scales(dice);
    if (is_forward)
        random_plain_post_ops(dice, rank);
    if (is_forward)
        random_dropout(dice);
    random_shapes(dice, rank, false);
}

static bool from_node(struct node_problem *work, struct error *error) {
    struct softmax_params *params = MUTABLE_PARAMS_OF(&work->problem, softmax_params);
    const struct shape *shape = node_shape(work, 0);
    const bool is_log = work->node->op->algorithm == ALG_LOG;
    params->algorithm = is_log                                         ? SOFTMAX_LOG
                        : graph_has(work->node, "mode", "inf_as_zero") ? SOFTMAX_INF_AS_ZERO
                                                                       : SOFTMAX_PLAIN;
    work->problem.shapes[0] = *shape;
    if (!node_axis(work, "axis", is_log ? -1 : 1, shape->rank, &params->axis, error) ||
        !node_declare(work, error))
        return false;
    if (!problem_is_forward(&work->problem)) {
        node_write(work, 0, PORT_DIFF_SRC, shape);
        return node_read(work, 0, PORT_DIFF_DST, 0, node_view(work, 0), error) &&
               node_read_alike(work, 1, PORT_DST, node_view(work, 1), error);
    }
    node_write(work, 0, PORT_DST, shape);
    work->axis = params->axis;
    work->outputs[1] =
        (struct node_output){shape_masked(shape, ~(1 << params->axis)), FORMULA_LOG_SUM_EXP};
    return node_read(work, 0, PORT_SRC, 0, node_view(work, 0), error);
}

// Before oneDNN 2.6 the name of the primitive was the algorithm.
static bool read_algorithm(struct translation *work) {
    if (!*translation_auxiliary(work, "alg:").text)
        return strcmp(work->record->fields[FIELD_PRIMITIVE], "logsoftmax") != 0 ||
               translation_set(work, "alg", "LOGSOFTMAX");
    return translation_set_algorithm(work);
}

static bool from_log(struct translation *work) {
    if (!translation_find_unary(work, "src", "dst") || !translation_set_sizes(work) ||
        !translation_set_direction(work) || !read_algorithm(work) ||
        !translation_set(work, "axis", translation_auxiliary(work, "axis:").text))
        return false;
    const struct logged_tensor *dst = work->main[MAIN_DST];
    return translation_take(work, MAIN_SRC, false) &&
           translation_take(work, MAIN_DST,
                            dst->was_any || strcmp(dst->tag, work->main[MAIN_SRC]->tag) == 0);
}

static bool simplify(struct problem *problem, int index) {
    struct softmax_params *params = MUTABLE_PARAMS_OF(problem, softmax_params);
    if (index >= params->axis)
        return false;
    op_drop_axis(&problem->shapes[0], index);
    params->axis--;
    return true;
}

static const char *const algorithm_names[] = {
    "SOFTMAX",          "LOGSOFTMAX",  "SOFTMAX_INF_AS_ZERO",
    "softmax_accurate", "softmax_log", "softmax_accurate_inf_as_zero"};

static const struct option algorithm_option = {
    .name = "alg",
    .value_name = "ALG",
    .help = "SOFTMAX, LOGSOFTMAX, or SOFTMAX_INF_AS_ZERO, which gives 0 for a row of -inf",
    .default_text = "SOFTMAX",
    .sweeps = true,
    PARAMS_FIELD(choice, softmax_params, algorithm),
    OPTION_CHOICES(algorithm_names),
    .most = 3,
    .after = OPTION_STRIDES,
};

static const struct option axis_option = {
    .name = "axis",
    .value_name = "N",
    .help = "the dimension that is normalised, counted from 0",
    .default_text = "1",
    .sweeps = true,
    PARAMS_FIELD(int, softmax_params, axis),
    .most = MAX_RANK - 1,
    .after = OPTION_STRIDES,
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"}, {OPTION_SDT},  {OPTION_DDT},
    {OPTION_STAG, "abx"},  {OPTION_DTAG}, {.own = &algorithm_option},
    {.own = &axis_option}, {OPTION_MB},   OP_ATTRIBUTES,
    {OPTION_INPLACE},      {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the logits"},
    {PORT_DST, "the result; an input of the gradient"},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_SRC, "the gradient of src"},
    {0},
};

static const struct mistake mistakes[] = {
    [SOFTMAX_LOSES_LAST] = {"lost-tail",
                            "The last element of each row is missing from the row's sum; "
                            "check the tail of that loop."},
    [SOFTMAX_KEEPS_MAXIMUM] = {"exp-overflow", "The exponentials overflow or vanish; subtract each "
                                               "row's maximum before taking them."},
    [SOFTMAX_NARROWS_DIFFERENCES] = {"reduced-precision",
                                     "The differences from a row's maximum are "
                                     "rounded to bf16; keep them in f32."},
    [SOFTMAX_NARROWS_EXPONENTIALS] = {"reduced-precision",
                                      "The exponentials are rounded to bf16; keep them in f32."},
    {0},
};

static void describe(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    describe_matrices(problem, signature, description);
    description->scaled |= 1U << QUANTIZED_SRC;
}

const struct op softmax_op = {
    .name = "softmax",
    .summary = "softmax or logsoftmax along an axis",
    .example = "96x1000",
    .csv_columns = "%dir%,%sdt%,%ddt%,%stag%,%dtag%,%alg%,%axis%",
    .ports = ports,
    .options = options,
    .params = PARAMS(softmax_params),
    .syntax = &syntax_shape,
    .declare = declare,
    .describe = describe,
    .from_node = from_node,
    .name_axes = op_name_axes_by_place,
    .choose_data = softmax_choose_data,
    .reference = softmax_reference,
    .propagate = softmax_propagate,
    .random_case = random_case,
    .live_share = live_share,
    .log_names = {"softmax", "softmax_v2", "logsoftmax"},
    .from_log = from_log,
    .mistakes = mistakes,
    .simplify = simplify,
};
