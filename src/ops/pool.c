// Pooling: the maximum or the average of a window.
#include "ops/axes.h"
#include "problem/op.h"
#include "ref/pooling.h"

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const bool forward = problem_is_forward(problem);
    if (!op_has_direction(problem, error) || !window_check(&problem->window, WINDOW_POOLING, error))
        return false;
    const struct shape src = window_input_shape(&problem->window);
    const struct shape dst = window_output_shape(&problem->window);
    const struct shape kernel = window_weights_shape(&problem->window);
    if (!shape_is_addressable(&kernel))
        return FAIL(error, "the window has too many elements to address");
    signature->outputs = ROLE_BIT(forward ? ROLE_DST : ROLE_DIFF_SRC);
    // The gradient of a maximum goes to where the forward pass found it.
    const bool reads_src = forward || problem->pooling == POOLING_MAX;
    const struct policy_masks masks = signature_plain_masks();
    return (!reads_src ||
            signature_add_main(signature, problem, ROLE_SRC, MAIN_SRC, &src, error)) &&
           (forward ||
            signature_add_main(signature, problem, ROLE_DIFF_SRC, MAIN_SRC, &src, error)) &&
           signature_add_main(signature, problem, forward ? ROLE_DST : ROLE_DIFF_DST, MAIN_DST,
                              &dst, error) &&
           signature_add_attributes(signature, problem, &masks, error);
}

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"}, {OPTION_POOL_DT}, {OPTION_TAG},  {OPTION_POOL_ALG},
    {OPTION_MB},           OP_ATTRIBUTES,    {OPTION_NONE},
};

const struct op pool_op = {
    .name = "pool",
    .summary = "max and average pooling",
    .example = "mb2ic16ih14oh7kh3sh2ph1",
    .csv_columns = "%dir%,%sdt%,%tag%,%alg%",
    .options = options,
    .syntax = &syntax_window,
    .window_kind = WINDOW_POOLING,
    .declare = declare,
    .name_axes = op_name_image_axes,
    .reference = pooling_build,
};
