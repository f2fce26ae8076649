// Reorder: another layout or data type, with scales, zero points and a sum.
#include "data/datagen.h"
#include "data/dice.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/random_options.h"
#include "ops/axes.h"
#include "problem/op.h"
#include "ref/elementwise.h"
#include "ref/references.h"

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    if (!signature_add_main(signature, problem, PORT_SRC, USE_READ, MAIN_SRC, &problem->shapes[0],
                            error) ||
        !signature_add_main(signature, problem, PORT_DST, USE_WRITTEN, MAIN_DST,
                            &problem->shapes[0], error))
        return false;
    signature->at[0].runtime_mask = signature->at[1].runtime_mask = problem->runtime_masks[0];
    return signature_add_attributes(signature, problem, NULL, error);
}

static bool reference(const struct operands *operands, struct references *references) {
    return elementwise_build(operands, references_add(references, PORT_DST, 0));
}

static void choose_data(const struct datagen *datagen) {
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    elementwise_choose_input(datagen, src, (struct elementwise_request){MAGNITUDES_OF_DST, 1, 1});
    datagen_epilogue(datagen, elementwise_deviation(datagen, src));
}

static void random_case(struct dice *dice) {
    const char *types = "f32 f32 bf16 s32 s8 u8";
    const char *tags = "abx axb aBx8b aBx16b ABx8a8b";
    text_printf(dice->line, "--reorder --sdt=%s", dice_pick(dice, types));
    text_printf(dice->line, " --ddt=%s", dice_pick(dice, types));
    text_printf(dice->line, " --stag=%s", dice_pick(dice, tags));
    text_printf(dice->line, " --dtag=%s", dice_pick(dice, tags));
    const char *lead = " --attr-scales=";
    random_entry(dice, &lead, "src", "per_dim_1", random_scale(dice));
    random_entry(dice, &lead, "dst", "per_dim_1", random_scale(dice));
    lead = " --attr-zero-points=";
    if (dice_one_in(dice, 3))
        random_entry(dice, &lead, dice_pick(dice, "src dst"), NULL, "3");
    text_add(dice->line, dice_one_in(dice, 4) ? " --attr-post-ops=sum:0.5" : "");
    random_shapes(dice, 2 + dice_below(dice, 3), false);
}

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result"},
    {0},
};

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
    .ports = ports,
    .options = options,
    .syntax = &syntax_shape,
    .declare = declare,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .random_case = random_case,
    .reference = reference,
};
