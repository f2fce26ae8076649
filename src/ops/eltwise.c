// An element-wise function, and its gradient.
#include "ops/axes.h"
#include "problem/op.h"
#include "ref/elementwise.h"

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct shape *shape = &problem->shapes[0];
    const bool forward = problem_is_forward(problem);
    const bool reads_dst = !forward && algorithm_forward(problem->algorithm) != problem->algorithm;
    signature->outputs = ROLE_BIT(forward ? ROLE_DST : ROLE_DIFF_SRC);
    signature->shares_output = problem->in_place ? ROLE_BIT(forward ? ROLE_SRC : ROLE_DIFF_DST) : 0;
    const struct policy_masks masks = signature_plain_masks();
    return op_has_direction(problem, error) &&
           signature_add_main(signature, problem, reads_dst ? ROLE_DST : ROLE_SRC, MAIN_SRC, shape,
                              error) &&
           signature_add_main(signature, problem, forward ? ROLE_DST : ROLE_DIFF_SRC, MAIN_DST,
                              shape, error) &&
           (forward ||
            signature_add_main(signature, problem, ROLE_DIFF_DST, MAIN_DST, shape, error)) &&
           signature_add_attributes(signature, problem, &masks, error);
}

static bool reference(const struct operands *operands, enum role output,
                      struct reference *reference) {
    return output == ROLE_DST ? elementwise_build(operands, output, reference)
                              : elementwise_build_gradient(operands, reference);
}

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"}, {OPTION_ELTWISE_DT}, {OPTION_TAG},  {OPTION_ELTWISE_ALG}, {OPTION_ALPHA},
    {OPTION_BETA},         {OPTION_MB},         OP_ATTRIBUTES, {OPTION_INPLACE},     {OPTION_NONE},
};

const struct op eltwise_op = {
    .name = "eltwise",
    .summary = "an element-wise function",
    .example = "2x16x14x14",
    .csv_columns = "%dir%,%dt%,%tag%,%alg%",
    .options = options,
    .syntax = &syntax_shape,
    .declare = declare,
    .name_axes = op_name_image_axes,
    .reference = reference,
};
