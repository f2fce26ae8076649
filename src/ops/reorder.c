// Reorder: another layout or data type, with scales, zero points and a sum.
#include "ops/reorder.h"

#include "data/datagen.h"
#include "data/dice.h"
#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/random_companions.h"
#include "data/random_options.h"
#include "data/ties.h"
#include "log/record.h"
#include "log/tensors.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "problem/description.h"
#include "problem/editor.h"
#include "problem/op.h"
#include "problem/option_types.h"
#include "ref/elementwise.h"
#include "ref/propagation_elementwise.h"
#include "ref/references.h"

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    if (!signature_add_main(signature, problem, PORT_SRC, USE_READ, MAIN_SRC, &problem->shapes[0],
                            error) ||
        !signature_add_main(signature, problem, PORT_DST, USE_WRITTEN, MAIN_DST,
                            &problem->shapes[0], error))
        return false;
    signature->at[0].runtime_mask = signature->at[1].runtime_mask =
        reorder_params(problem)->runtime_mask;
    return signature_add_attributes(signature, problem, NULL, error);
}

static bool reference(const struct operands *operands, struct references *references) {
    static const struct function half = {ALG_LINEAR, 0.5, 0};
    struct reference *dst = references_add(references, PORT_DST, 0);
    if (!elementwise_build(operands, NULL, dst))
        return false;
    // The kernel that reads halved weights doubles all that is stored, so halving comes last.
    if (operands->halves_weights) {
        epilogue_add_function(&dst->epilogue, &half, NULL, NULL);
        epilogue_settle(&dst->epilogue, dst->quantum);
    }
    return true;
}

static void choose_data(const struct datagen *datagen) {
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    elementwise_choose_input(datagen, src, (struct elementwise_request){MAGNITUDES_OF_DST, 1, 1});
    datagen_epilogue(datagen, elementwise_deviation(datagen, src));
}

static void choose_ties(const struct datagen *datagen) {
    ties_aim(datagen, (struct tie_request){datagen_rule(datagen, PORT_SRC, 0),
                                           NULL,
                                           1,
                                           {datagen_rule(datagen, PORT_SCALE, QUANTIZED_SRC)}});
}

static void choose_edges(const struct datagen *datagen) {
    edges_choose_elementwise(datagen, datagen_rule(datagen, PORT_SRC, 0), 1,
                             (struct edge_request){.most = (double)INFINITY, .has_specials = true});
}

static void random_case(struct dice *dice) {
    if (dice_wide_one_in(dice, 10)) {
        random_compensated_reorder(dice);
        return;
    }
    const char *types =
        "f32 f32 bf16 s32 s8 u8 | f32 f32 f32 bf16 s8 u8 f16 f8_e5m2 f8_e4m3 s4 u4 f4_e2m1";
    const int wide_rank = dice->is_wide ? random_rank(dice, 1) : 0;
    const char *masks = dice->is_wide ? "1 2 2 3 per_tensor" : "per_dim_1";
    const char *tags = "abx axb aBx8b aBx16b ABx8a8b | abx abx axb";
    text_printf(dice->line, "--reorder --sdt=%s", dice_pick(dice, types));
    text_printf(dice->line, " --ddt=%s", dice_pick(dice, types));
    text_printf(dice->line, " --stag=%s", random_tag(dice, wide_rank, tags));
    text_printf(dice->line, " --dtag=%s", random_tag(dice, wide_rank, tags));
    const char *lead = " --attr-scales=";
    random_entry(dice, &lead, "src", masks, random_scale(dice));
    random_entry(dice, &lead, "dst", masks, random_scale(dice));
    lead = " --attr-zero-points=";
    if (dice_one_in(dice, 3))
        random_entry(dice, &lead, dice_pick(dice, "src dst"),
                     dice_wide_one_in(dice, 3) ? masks : NULL, "3");
    text_add(dice->line, dice_one_in(dice, 4) ? " --attr-post-ops=sum:0.5" : "");
    if (dice_wide_one_in(dice, 10))
        text_printf(dice->line, " --runtime-dim-mask=%d", dice_below(dice, 1 << wide_rank));
    random_shapes(dice, wide_rank ? wide_rank : random_rank(dice, 1), false);
}

// Compensation becomes --oflag, and what is left of dst is its tag.
static bool take_dst(struct translation *work) {
    const struct logged_tensor *dst = work->main[MAIN_DST];
    struct logged_tensor elements = *dst;
    char flags[64] = "";
    if (dst->signed_mask)
        text_append(flags, sizeof flags, "+s8s8_comp:%d", dst->signed_mask);
    if (dst->zero_point_mask)
        text_append(flags, sizeof flags, "+zp_comp:%d", dst->zero_point_mask);
    if (!dst->has_extras || !*flags)
        return translation_take(work, MAIN_DST, false);
    elements.has_extras = false;
    work->main[MAIN_DST] = &elements;
    const bool ok = translation_take(work, MAIN_DST, false);
    work->main[MAIN_DST] = dst;
    return ok && translation_set(work, "oflag", flags + 1);
}

static bool from_log(struct translation *work) {
    const char *engine = work->record->fields[FIELD_ENGINE];
    if (!translation_find(work, MAIN_SRC, "src", 0) ||
        !translation_find(work, MAIN_DST, "dst", 0) || !translation_set_sizes(work))
        return false;
    if (strchr(engine, '2') && !strchr(engine, ':'))
        return FAIL(work->error, "reorders between engines are not supported");
    return translation_take(work, MAIN_SRC, false) && take_dst(work) &&
           translation_set(work, "runtime-dim-mask",
                           translation_auxiliary(work, "runtime-dim-mask:").text);
}

static void suggest(struct editor *editor) {
    editor_offer_option(editor, "runtime-dim-mask", "", EFFECT_NONE, "all sizes known at creation");
}

static const struct option strides_option = {"strides",
                                             NULL,
                                             "SRC:DST",
                                             "strides in elements, in place of tags",
                                             ":",
                                             SCOPE_PROBLEM,
                                             true,
                                             PROBLEM_FIELD(strides, strides),
                                             .tensors = TENSOR_SRC | TENSOR_DST,
                                             .after = OPTION_STRIDES};

static const struct option runtime_mask_option = {
    "runtime-dim-mask",
    NULL,
    "BITS",
    "the dimensions that the library learns only at execution",
    "0",
    SCOPE_PROBLEM,
    true,
    PARAMS_FIELD(int, reorder_params, runtime_mask),
    .most = 4095,
    .after = OPTION_STRIDES};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result"},
    {0},
};

static const struct op_option options[] = {
    {OPTION_SDT},
    {OPTION_DDT},
    {OPTION_STAG, "abx"},
    {OPTION_DTAG, "abx"},
    {.own = &strides_option},
    {OPTION_OFLAG},
    {OPTION_CROSS_ENGINE},
    OP_ATTRIBUTES,
    {.own = &runtime_mask_option},
    {OPTION_NONE},
};

static void describe(UNUSED const struct problem *problem, UNUSED const struct signature *signature,
                     struct description *description) {
    description->scaled |= 1U << QUANTIZED_SRC;
    description->shifted |= 1U << QUANTIZED_SRC;
    description_waive(description, runtime_mask_option.name);
}

const struct op reorder_op = {
    .name = "reorder",
    .summary = "a change of layout or data type",
    .example = "2x16x14x14",
    .csv_columns = "%sdt%,%ddt%,%stag%,%dtag%,%flags%",
    .ports = ports,
    .options = options,
    .syntax = &syntax_shape,
    .converts = true,
    .declare = declare,
    .describe = describe,
    .from_node = reorder_from_node,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .choose_ties = choose_ties,
    .choose_edges = choose_edges,
    .random_case = random_case,
    .reference = reference,
    .propagate = propagate_reorder,
    .params = PARAMS(reorder_params),
    .log_names = {"reorder"},
    .from_log = from_log,
    .suggest = suggest,
};
