// An element-wise function, and its gradient.
#include "ops/eltwise.h"

#include <math.h>

#include "data/datagen.h"
#include "data/dice.h"
#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/fill.h"
#include "data/random_companions.h"
#include "data/random_options.h"
#include "data/target.h"
#include "data/ties.h"
#include "graph/node_problem.h"
#include "log/assumption.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "problem/description.h"
#include "problem/legacy.h"
#include "problem/op.h"
#include "problem/option_types.h"
#include "problem/work.h"
#include "ref/elementwise.h"
#include "ref/propagation_elementwise.h"
#include "ref/references.h"

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct shape *shape = &problem->shapes[0];
    const bool forward = problem_is_forward(problem);
    const enum algorithm algorithm = eltwise_params(problem)->algorithm;
    const bool reads_dst = !forward && algorithm_forward(algorithm) != algorithm;
    return op_has_direction(problem, error) &&
           signature_add_main(signature, problem, reads_dst ? PORT_DST : PORT_SRC,
                              forward ? signature_input_use(problem) : USE_READ, MAIN_SRC, shape,
                              error) &&
           signature_add_main(signature, problem, forward ? PORT_DST : PORT_DIFF_SRC, USE_WRITTEN,
                              MAIN_DST, shape, error) &&
           (forward || signature_add_main(signature, problem, PORT_DIFF_DST,
                                          signature_input_use(problem), MAIN_DST, shape, error)) &&
           signature_add_attributes(signature, problem, NULL, error);
}

static bool reference(const struct operands *operands, struct references *references) {
    const struct eltwise_params *params = eltwise_params(operands->problem);
    struct function function = {params->algorithm, (double)params->alpha, (double)params->beta};
    if (!problem_is_forward(operands->problem))
        return elementwise_build_gradient(operands, &function,
                                          references_add(references, PORT_DIFF_SRC, 0));
    function.algorithm = algorithm_forward(function.algorithm);
    return elementwise_build(operands, &function, references_add(references, PORT_DST, 0));
}

static bool propagate(const struct propagation *propagation) {
    const struct eltwise_params *params = eltwise_params(propagation->operands->problem);
    propagation_function(propagation, &(struct function){params->algorithm, (double)params->alpha,
                                                         (double)params->beta});
    return true;
}

static bool needs_positive_input(const struct post_op *function) {
    const enum algorithm algorithm = algorithm_forward(function->algorithm);
    return algorithm == ALG_LOG || algorithm == ALG_SQRT ||
           (algorithm == ALG_POW && function->beta != floorf(function->beta));
}

static void choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct eltwise_params *params = eltwise_params(problem);
    const struct post_op function = {params->algorithm, params->alpha, params->beta};
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    struct fill_rule *input = src ? src : datagen_rule(datagen, PORT_DST, 0);
    if (!problem_is_forward(problem))
        datagen_multiplier(datagen, datagen_rule(datagen, PORT_DIFF_DST, 0), TYPICAL_FACTOR);
    elementwise_choose_input(datagen, input,
                             (struct elementwise_request){MAGNITUDES_WIDE, 1, 1, function});
    if (needs_positive_input(&function) && input->above > 0)
        input->below = 0;
    datagen_epilogue(datagen, target_after(&function, elementwise_deviation(datagen, input)));
}

static void choose_ties(const struct datagen *datagen) {
    const bool is_forward = problem_is_forward(datagen->problem);
    const struct dtype_info *dst = dtype_info(signature_output(datagen->signature)->dtype);
    struct fill_rule *input = datagen_rule(datagen, is_forward ? PORT_SRC : PORT_DIFF_DST, 0);
    ties_aim(datagen, (struct tie_request){input, NULL, 1});
    // A square has twice the bits of its root.
    if (is_forward && eltwise_params(datagen->problem)->algorithm == ALG_SQUARE && dst->bits < 32)
        datagen_steps(input, sqrt(ldexp(4, dst->mantissa_bits)));
}

// A derivative's formula may overflow long before it does itself.
static void choose_edges(const struct datagen *datagen) {
    const struct eltwise_params *params = eltwise_params(datagen->problem);
    const bool is_forward = problem_is_forward(datagen->problem);
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    edges_choose_elementwise(datagen, src ? src : datagen_rule(datagen, PORT_DST, 0), 1,
                             (struct edge_request){{params->algorithm, params->alpha, params->beta},
                                                   is_forward ? (double)INFINITY : 1e4,
                                                   true});
}

static void random_case(struct dice *dice) {
    const int wide_rank = dice->is_wide ? random_rank(dice, 1) : 0;
    const bool is_integer = dice_wide_one_in(dice, 6);
    const char *direction = is_integer ? "FWD_I" : dice_pick(dice, "FWD_D BWD_D | FWD_I");
    text_printf(dice->line, "--eltwise --dir=%s", direction);
    if (*direction == 'F' && dice_wide_one_in(dice, 5)) {
        text_add(dice->line, " --attr-post-ops=");
        random_binary_post_op(dice, wide_rank);
    }
    text_printf(dice->line, " --dt=%s",
                dice_pick(dice, is_integer ? "s8 u8 s32"
                                           : "f32 f32 bf16 | f32 f32 bf16 f16 f8_e5m2 f8_e4m3"));
    text_printf(dice->line, " --tag=%s", random_tag(dice, wide_rank, "abx axb aBx8b aBx16b"));
    text_printf(
        dice->line, " --alg=%s",
        dice_pick(
            dice,
            is_integer
                ? "relu linear clip"
                : "abs clip clip_v2 clip_v2_dst elu elu_dst exp exp_dst gelu_erf "
                  "gelu_tanh hardsigmoid hardswish linear log logistic logistic_dst mish "
                  "pow relu relu_dst soft_relu sqrt sqrt_dst square swish tanh tanh_dst | round"));
    text_printf(dice->line, " --alpha=%s", dice_pick(dice, "0.25 0.37 1 | 0.1 -0.5 -2 1.25"));
    text_printf(dice->line, " --beta=%s", dice_pick(dice, "1.5 2 3 | 0.5 1 20 -1"));
    text_add(dice->line, dice_one_in(dice, 3) ? " --inplace=true" : "");
    if (*direction == 'F')
        random_dropout(dice);
    random_shapes(dice, wide_rank ? wide_rank : random_rank(dice, 1), false);
}

// The algorithm of a gradient that reads dst, or ALG_UNDEF.
static enum algorithm reading_dst(enum algorithm algorithm) {
    return algorithm_forward(algorithm + 1) == algorithm ? algorithm + 1 : ALG_UNDEF;
}

static struct eltwise_params function_of_node(const struct graph_node *node) {
    const struct graph_op *kind = node->op;
    if (kind->algorithm == ALG_HARDSWISH)
        return (struct eltwise_params){ALG_HARDSWISH, 1.0F / 6, 0.5F};
    // A Reciprocal has no exponent.
    if (kind->algorithm == ALG_POW)
        return (struct eltwise_params){ALG_POW, 1, (float)graph_number(node, "beta", -1)};
    // Only SoftPlus may leave its parameter out.
    return (struct eltwise_params){graph_has(node, "mode", "gelu_tanh") ? ALG_GELU_TANH
                                                                        : kind->algorithm,
                                   kind->alpha ? (float)graph_number(node, kind->alpha, 1) : 0,
                                   kind->beta ? (float)graph_number(node, kind->beta, 0) : 0};
}

static bool from_node(struct node_problem *work, struct error *error) {
    struct eltwise_params *params = MUTABLE_PARAMS_OF(&work->problem, eltwise_params);
    const bool is_forward = problem_is_forward(&work->problem);
    *params = function_of_node(work->node);
    if (params->algorithm == ALG_CLIP && params->alpha > params->beta)
        return FAIL(error, "its min is above its max");
    if (params->algorithm == ALG_CLIP && !is_forward)
        params->algorithm = ALG_CLIP_V2;
    const bool reads_dst =
        !is_forward && reading_dst(params->algorithm) && graph_flag(work->node, "use_dst", true);
    if (reads_dst)
        params->algorithm = reading_dst(params->algorithm);
    work->problem.shapes[0] = node_view(work, 0).shape;
    if (!node_declare(work, error))
        return false;
    node_write(work, 0, is_forward ? PORT_DST : PORT_DIFF_SRC, node_shape(work, 0));
    return node_read(work, 0, reads_dst ? PORT_DST : PORT_SRC, 0, node_view(work, 0), error) &&
           (is_forward || node_read_alike(work, 1, PORT_DIFF_DST, node_view(work, 1), error));
}

// A function is read as the post-op that it could be. Version 1.0 spells it that way.
static bool read_function(struct translation *work) {
    struct text function = {0};
    struct text today = {0};
    struct post_ops *post_ops = &work->problem.post_ops;
    text_add(&function, translation_auxiliary(work, "alg:").text);
    if (*translation_auxiliary(work, "alpha:").text)
        text_printf(&function, ":%s:%s", translation_auxiliary(work, "alpha:").text,
                    translation_auxiliary(work, "beta:").text);
    if (legacy_post_op(&today, function.data, work->record->is_old))
        translation_assume(work, ASSUMED_POST_OP);
    const bool ok = post_ops_parse(today.data, post_ops, work->error) &&
                    (algorithm_is_eltwise(post_ops->at[0].algorithm) ||
                     DAMAGED(work, "it names no element-wise function"));
    const struct post_op *read = &post_ops->at[0];
    *MUTABLE_PARAMS_OF(&work->problem, eltwise_params) =
        (struct eltwise_params){read->algorithm, read->alpha, read->beta};
    memset(post_ops, 0, sizeof *post_ops);
    text_free(&function);
    text_free(&today);
    return ok;
}

static bool from_log(struct translation *work) {
    return translation_find_unary(work, "data", "data") && translation_set_sizes(work) &&
           translation_take_unary(work) && translation_set_direction(work) && read_function(work);
}

static const struct option algorithm_option = {"alg",
                                               NULL,
                                               "ALG",
                                               "a function such as relu, gelu_erf or tanh_dst",
                                               "relu",
                                               SCOPE_PROBLEM,
                                               true,
                                               PARAMS_FIELD(algorithm, eltwise_params, algorithm),
                                               .least = ALG_ABS,
                                               .most = ALG_TANH_DST,
                                               .after = OPTION_STRIDES};

static const struct option alpha_option = {"alpha",
                                           NULL,
                                           "X",
                                           "the function's first parameter",
                                           "0",
                                           SCOPE_PROBLEM,
                                           true,
                                           PARAMS_FIELD(float, eltwise_params, alpha),
                                           .least = -HUGE_VAL,
                                           .most = HUGE_VAL,
                                           .after = OPTION_STRIDES};

static const struct option beta_option = {"beta",
                                          NULL,
                                          "X",
                                          "the function's second parameter",
                                          "0",
                                          SCOPE_PROBLEM,
                                          true,
                                          PARAMS_FIELD(float, eltwise_params, beta),
                                          .least = -HUGE_VAL,
                                          .most = HUGE_VAL,
                                          .after = OPTION_STRIDES};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result; an input of the gradient of a function that ends in _dst"},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_SRC, "the gradient of src"},
    {0},
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"},  {OPTION_DT_SINGLE},    {OPTION_TAG}, {.own = &algorithm_option},
    {.own = &alpha_option}, {.own = &beta_option}, {OPTION_MB},  OP_ATTRIBUTES,
    {OPTION_INPLACE},       {OPTION_NONE},
};

static void describe(const struct problem *problem, UNUSED const struct signature *signature,
                     struct description *description) {
    const struct eltwise_params *params = eltwise_params(problem);
    description->undefined =
        description_check_function(params->algorithm, params->alpha, params->beta);
    if (params->algorithm == ALG_ROUND && !problem_is_forward(problem))
        description->undefined = "the gradient of round";
}

// The gradient of a linear function is the same everywhere.
static void trim_work(const struct problem *problem, const struct signature *signature,
                      struct work *work) {
    if (!problem_is_forward(problem) && eltwise_params(problem)->algorithm == ALG_LINEAR)
        work_read_share(work, signature, PORT_SRC, 0);
}

const struct op eltwise_op = {
    .name = "eltwise",
    .summary = "an element-wise function",
    .example = "2x16x14x14",
    .csv_columns = "%dir%,%dt%,%tag%,%alg%",
    .ports = ports,
    .options = options,
    .syntax = &syntax_shape,
    .declare = declare,
    .describe = describe,
    .from_node = from_node,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .choose_ties = choose_ties,
    .choose_edges = choose_edges,
    .random_case = random_case,
    .reference = reference,
    .propagate = propagate,
    .params = PARAMS(eltwise_params),
    .log_names = {"eltwise"},
    .from_log = from_log,
    .trim_work = trim_work,
};
