// An element-wise function, and its gradient.
#include <math.h>

#include "data/datagen.h"
#include "data/dice.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/fill.h"
#include "data/random_options.h"
#include "data/target.h"
#include "ops/axes.h"
#include "problem/op.h"
#include "ref/elementwise.h"
#include "ref/references.h"

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct shape *shape = &problem->shapes[0];
    const bool forward = problem_is_forward(problem);
    const bool reads_dst = !forward && algorithm_forward(problem->algorithm) != problem->algorithm;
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
    return problem_is_forward(operands->problem)
               ? elementwise_build(operands, references_add(references, PORT_DST, 0))
               : elementwise_build_gradient(operands, references_add(references, PORT_DIFF_SRC, 0));
}

static bool needs_positive_input(const struct post_op *function) {
    const enum algorithm algorithm = algorithm_forward(function->algorithm);
    return algorithm == ALG_LOG || algorithm == ALG_SQRT ||
           (algorithm == ALG_POW && function->beta != floorf(function->beta));
}

static void choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct post_op function = {problem->algorithm, problem->alpha, problem->beta};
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

static void random_case(struct dice *dice) {
    text_printf(dice->line, "--eltwise --dir=%s", dice_pick(dice, "FWD_D BWD_D"));
    text_printf(dice->line, " --dt=%s", dice_pick(dice, "f32 f32 bf16"));
    text_printf(dice->line, " --tag=%s", dice_pick(dice, "abx axb aBx8b aBx16b"));
    text_printf(dice->line, " --alg=%s",
                dice_pick(dice,
                          "abs clip clip_v2 clip_v2_dst elu elu_dst exp exp_dst gelu_erf "
                          "gelu_tanh hardsigmoid hardswish linear log logistic logistic_dst mish "
                          "pow relu relu_dst soft_relu sqrt sqrt_dst square swish tanh tanh_dst"));
    text_printf(dice->line, " --alpha=%s", dice_pick(dice, "0.25 0.37 1"));
    text_printf(dice->line, " --beta=%s", dice_pick(dice, "1.5 2 3"));
    text_add(dice->line, dice_one_in(dice, 3) ? " --inplace=true" : "");
    random_shapes(dice, 2 + dice_below(dice, 3), false);
}

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result; an input of the gradient of a function that ends in _dst"},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_SRC, "the gradient of src"},
    {0},
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"}, {OPTION_ELTWISE_DT}, {OPTION_TAG},  {OPTION_ELTWISE_ALG}, {OPTION_ALPHA},
    {OPTION_BETA},         {OPTION_MB},         OP_ATTRIBUTES, {OPTION_INPLACE},     {OPTION_NONE},
};

const struct op eltwise_op = {
    .name = "eltwise",
    .summary = "an element-wise function",
    .example = "2x16x14x14",
    .csv_columns = "%dir%,%dt%,%tag%,%alg%",
    .ports = ports,
    .options = options,
    .syntax = &syntax_shape,
    .declare = declare,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .random_case = random_case,
    .reference = reference,
};
