// Reorder: another layout or data type, with scales, zero points and a sum.
#include "ops/axes.h"
#include "problem/op.h"
#include "ref/elementwise.h"

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    signature->outputs = ROLE_BIT(ROLE_DST);
    if (!signature_add_main(signature, problem, ROLE_SRC, MAIN_SRC, &problem->shapes[0], error) ||
        !signature_add_main(signature, problem, ROLE_DST, MAIN_DST, &problem->shapes[0], error))
        return false;
    signature->at[0].runtime_mask = signature->at[1].runtime_mask = problem->runtime_masks[0];
    const struct policy_masks masks = signature_plain_masks();
    return signature_add_attributes(signature, problem, &masks, error);
}

static const struct op_option options[] = {
    {OPTION_REORDER_SDT},          {OPTION_DDT},   {OPTION_STAG, "abx"},  {OPTION_DTAG, "abx"},
    {OPTION_REORDER_STRIDES},      {OPTION_OFLAG}, {OPTION_CROSS_ENGINE}, OP_ATTRIBUTES,
    {OPTION_REORDER_RUNTIME_MASK}, {OPTION_NONE},
};

const struct op reorder_op = {
    .name = "reorder",
    .summary = "a change of layout or data type",
    .example = "2x16x14x14",
    .csv_columns = "%sdt%,%ddt%,%stag%,%dtag%,%flags%",
    .options = options,
    .syntax = &syntax_shape,
    .declare = declare,
    .name_axes = op_name_image_axes,
    .reference = elementwise_build,
};
