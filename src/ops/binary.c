// A binary function of two tensors, either of which may be broadcast.
#include "ops/binary.h"

#include <inttypes.h>

#include "base/number.h"
#include "data/datagen.h"
#include "data/dice.h"
#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/fill.h"
#include "data/random_options.h"
#include "data/target.h"
#include "data/ties.h"
#include "graph/node_problem.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "ops/common/changes.h"
#include "problem/description.h"
#include "problem/editor.h"
#include "problem/named_sizes.h"
#include "problem/op.h"
#include "problem/option_types.h"
#include "ref/elementwise.h"
#include "ref/propagation_elementwise.h"
#include "ref/references.h"

static bool find_dst_shape(const struct problem *problem, struct shape *dst, struct error *error) {
    *dst = problem->shapes[0];
    return op_broadcast(dst, &problem->shapes[1], dst->rank, "dimension", "src1", error);
}

// A second shape with fewer dimensions is completed with ones at its end.
static bool parse_sizes(char *text, struct problem *problem, struct error *error) {
    struct shape *shapes = problem->shapes;
    if (!shape_parse(text_next_field(&text, ':'), &shapes[0], error))
        return FAIL_IN(error, "src");
    if (!text)
        return FAIL(error, "the sizes of src1 are missing, as in 8x16:1x16");
    if (!shape_parse(text, &shapes[1], error))
        return FAIL_IN(error, "src1");
    while (shapes[1].rank < shapes[0].rank)
        shape_append(&shapes[1], 1);
    return shapes[1].rank == shapes[0].rank || FAIL(error, "src1 has more dimensions than src");
}

// The rank; then, for each axis, its size and 1 or 2 for whether each input is broadcast along it.
static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    struct shape dst;
    struct error ignored;
    find_dst_shape(problem, &dst, &ignored);
    int count = 0;
    sizes[count++] = dst.rank;
    for (int axis = 0; axis < dst.rank; axis++) {
        sizes[count++] = dst.dims[axis];
        for (int i = 0; i < 2; i++)
            sizes[count++] = 1 + (problem->shapes[i].dims[axis] > 1);
    }
    return count;
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    for (int i = 0; i < 2; i++) {
        problem->shapes[i] = (struct shape){0};
        for (int64_t axis = 0; axis < sizes[0]; axis++)
            shape_append(&problem->shapes[i],
                         sizes[2 + 3 * axis + i] > 1 ? sizes[1 + 3 * axis] : 1);
    }
}

static void name_sizes(const struct problem *problem, struct named_sizes *sizes) {
    named_sizes_add_shape(sizes, "dim", &problem->shapes[0]);
    named_sizes_add_shape(sizes, "src1_dim", &problem->shapes[1]);
}

static const struct syntax syntax = {parse_sizes, syntax_print_shapes, get_sizes, set_sizes,
                                     name_sizes};

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    struct shape dst;
    if (!find_dst_shape(problem, &dst, error) ||
        !signature_add_main(signature, problem, PORT_SRC, signature_input_use(problem), MAIN_SRC,
                            &problem->shapes[0], error) ||
        !signature_add_main(signature, problem, PORT_SRC1, USE_READ, MAIN_WEI, &problem->shapes[1],
                            error) ||
        !signature_add_main(signature, problem, PORT_DST, USE_WRITTEN, MAIN_DST, &dst, error))
        return false;
    if (binary_params(problem)->algorithm == ALG_SELECT)
        signature_add(signature, PORT_SRC2, USE_READ, DTYPE_S8, &problem->shapes[0])->tag =
            signature->at[0].tag;
    return signature_add_attributes(signature, problem, NULL, error);
}

static void set_second_input(const struct datagen *datagen, struct fill_rule *first,
                             double deviation) {
    const enum algorithm algorithm = binary_params(datagen->problem)->algorithm;
    struct fill_rule *second = datagen_rule(datagen, PORT_SRC1, 0);
    datagen_quantization(datagen, QUANTIZED_SRC1, second);
    const double scale = datagen_scale(datagen, QUANTIZED_SRC1);
    if (algorithm == ALG_MUL || algorithm == ALG_DIV)
        datagen_multiplier(datagen, second, TYPICAL_FACTOR / scale);
    else
        datagen_addend(datagen, second, deviation / scale);
    // So few different values that many pairs are equal.
    if (algorithm_is_comparison(algorithm) && datagen->pass == PASS_EXACT) {
        first->unit = second->unit = 1;
        datagen_steps(first, 2);
        datagen_steps(second, 2);
    }
    if (algorithm == ALG_SELECT)
        datagen_condition(datagen, datagen_rule(datagen, PORT_SRC2, 0));
}

static bool reference(const struct operands *operands, struct references *references) {
    const struct function function = {binary_params(operands->problem)->algorithm};
    return elementwise_build(operands, &function, references_add(references, PORT_DST, 0));
}

static void choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct post_op function = {binary_params(problem)->algorithm,
                                     .dtype = problem->dtypes[MAIN_WEI]};
    struct fill_rule *src = datagen_rule(datagen, PORT_SRC, 0);
    elementwise_choose_input(datagen, src,
                             (struct elementwise_request){MAGNITUDES_WIDE, 1, 1, function});
    const double deviation = elementwise_deviation(datagen, src);
    set_second_input(datagen, src, deviation);
    datagen_epilogue(datagen, target_after(&function, deviation));
}

static void choose_ties(const struct datagen *datagen) {
    struct tie_request request = {datagen_rule(datagen, PORT_SRC, 0),
                                  NULL,
                                  1,
                                  {datagen_rule(datagen, PORT_SCALE, QUANTIZED_SRC)}};
    if (binary_params(datagen->problem)->algorithm != ALG_MUL) {
        set_second_input(datagen, request.first, ties_aim(datagen, request));
        return;
    }
    request.second = datagen_rule(datagen, PORT_SRC1, 0);
    request.scales[1] = datagen_rule(datagen, PORT_SCALE, QUANTIZED_SRC1);
    ties_aim(datagen, request);
}

static void choose_edges(const struct datagen *datagen) {
    edges_choose_pair(datagen, datagen_rule(datagen, PORT_SRC, 0),
                      datagen_rule(datagen, PORT_SRC1, 0));
}

static void random_case(struct dice *dice) {
    const int rank = random_rank(dice, 1);
    text_printf(
        dice->line, "--binary --alg=%s",
        dice_pick(
            dice,
            "add sub mul div max min ge gt le lt eq ne | add add add mul mul mul sub select"));
    text_printf(dice->line, " --sdt=%s",
                dice_pick(dice, "f32:f32 f32:f32 bf16:bf16 s8:u8 u8:f32 | f32:f32 f32:s8 f32:bf16 "
                                "bf16:f32 u8:u8 s8:s8 f16:f16 s32:s32 s32:f32 f8_e4m3:f32"));
    text_printf(dice->line, " --ddt=%s",
                dice_pick(dice, "f32 f32 bf16 s8 u8 | f32 f32 f32 f16 s32"));
    if (dice->is_wide) {
        const char *tag = random_tag(dice, rank, "abx abx axb aBx8b aBx16b");
        text_printf(dice->line, " --stag=%s:%s", tag,
                    dice_one_in(dice, 2) ? tag : random_tag(dice, rank, "any abx axb"));
        if (dice_one_in(dice, 8))
            text_printf(dice->line, " --dtag=%s", random_tag(dice, rank, "abx axb"));
        text_add(dice->line, dice_one_in(dice, 8) ? " --inplace=true" : "");
    } else {
        text_printf(dice->line, " --stag=%s",
                    dice_pick(dice, "abx:abx axb:axb abx:axb aBx16b:aBx16b"));
    }
    const char *lead = " --attr-scales=";
    random_entry(dice, &lead, "src", NULL, random_scale(dice));
    random_entry(dice, &lead, "src1", NULL, random_scale(dice));
    if (dice_wide_one_in(dice, 2))
        random_plain_post_ops(dice, rank);
    else if (dice_one_in(dice, 3))
        text_printf(dice->line, " --attr-post-ops=%s",
                    dice_pick(dice, "sum:0.5 relu add:f32:per_oc tanh"));
    random_shapes(dice, rank, true);
}

// The second input of a BiasAdd lies along the channels of the first.
static bool view_bias(const struct node_problem *work, struct view *bias, struct error *error) {
    const struct shape *src = node_shape(work, 0);
    const int64_t axis = graph_has(work->node, "data_format", "NCX") ? 1 : src->rank - 1;
    if (src->rank < 2)
        return FAIL(error, "its input needs a dimension of channels");
    const struct shape channels = shape_masked(src, 1 << axis);
    return (bias->shape.rank == 1 && view_align(bias, &channels)) ||
           FAIL(error, "its bias must have %" PRId64 " values, in one dimension", src->dims[axis]);
}

// A Select's condition comes first among its inputs. It has src's shape here, so src is broadcast.
static bool from_node(struct node_problem *work, struct error *error) {
    struct problem *problem = &work->problem;
    const int first = work->node->op->algorithm == ALG_SELECT;
    const struct shape *shapes[] = {node_shape(work, first), node_shape(work, first + 1)};
    const int64_t rank = number_max(shapes[0]->rank, shapes[1]->rank);
    const bool broadcasts = !graph_has(work->node, "auto_broadcast", "none");
    struct view views[] = {node_view(work, first), node_view(work, first + 1), node_view(work, 0)};
    struct shape dst;
    MUTABLE_PARAMS_OF(problem, binary_params)->algorithm = work->node->op->algorithm;
    if (graph_is(work->node, "BiasAdd") && !view_bias(work, &views[1], error))
        return false;
    if (graph_is(work->node, "SquaredDifference"))
        post_ops_parse("square", &problem->post_ops, error);
    for (int i = 0; i < 2; i++)
        problem->shapes[i] = view_widened(views[i], rank).shape;
    if (!find_dst_shape(problem, &dst, error) ||
        (!broadcasts && !shape_equal(shapes[0], shapes[1])))
        return FAIL(error, "its inputs, %s and %s, do not fit together", shape_text(shapes[0]).text,
                    shape_text(shapes[1]).text);
    if (first) {
        problem->shapes[0] = dst;
        view_broadcast(&views[0], &dst);
        if (broadcasts ? !view_broadcast(&views[2], &dst) : !shape_equal(&views[2].shape, &dst))
            return FAIL(error, "its condition, %s, does not fit %s",
                        shape_text(node_shape(work, 0)).text, shape_text(&dst).text);
    }
    if (!node_declare(work, error))
        return false;
    node_write(work, 0, PORT_DST, rank ? &dst : shapes[0]);
    return node_read(work, first, PORT_SRC, 0, views[0], error) &&
           node_read(work, first + 1, PORT_SRC1, 0, views[1], error) &&
           (!first || node_read(work, 0, PORT_SRC2, 0, views[2], error));
}

static bool from_log(struct translation *work) {
    return translation_find(work, MAIN_SRC, "src", 0) &&
           translation_find(work, MAIN_WEI, "src", 1) &&
           translation_find(work, MAIN_DST, "dst", 0) && translation_set_sizes(work) &&
           translation_take(work, MAIN_SRC, false) &&
           translation_take(work, MAIN_WEI, work->main[MAIN_WEI]->was_any) &&
           translation_take(work, MAIN_DST, work->main[MAIN_DST]->was_any) &&
           translation_set_algorithm(work);
}

static void suggest(struct editor *editor) {
    changes_expand_broadcast(editor, editor->original->shapes[0].rank);
}

static void describe(const struct problem *problem, UNUSED const struct signature *signature,
                     struct description *description) {
    description->scaled |= 1U << QUANTIZED_SRC | 1U << QUANTIZED_SRC1;
    description_add_feature(description, "broadcast",
                            !shape_equal(&problem->shapes[0], &problem->shapes[1]));
}

static const struct option types_option = {"sdt",
                                           NULL,
                                           "SRC:SRC1",
                                           "the inputs' data types",
                                           "f32:f32",
                                           SCOPE_PROBLEM,
                                           true,
                                           PROBLEM_FIELD(dtypes, dtypes),
                                           .tensors = TENSOR_SRC | TENSOR_WEI,
                                           .after = OPTION_DT_SINGLE};

static const struct option tags_option = {"stag",
                                          NULL,
                                          "SRC:SRC1",
                                          "the inputs' layouts",
                                          "abx:any",
                                          SCOPE_PROBLEM,
                                          true,
                                          PROBLEM_FIELD(tags, tags),
                                          .tensors = TENSOR_SRC | TENSOR_WEI,
                                          .after = OPTION_STAG};

static const struct option algorithm_option = {
    "alg",
    NULL,
    "ALG",
    "add, sub, mul, div, max, min, eq, ne, ge, gt, le, lt or select",
    "add",
    SCOPE_PROBLEM,
    true,
    PARAMS_FIELD(algorithm, binary_params, algorithm),
    .least = ALG_ADD,
    .most = ALG_SELECT,
    .after = OPTION_STRIDES};

static const struct port ports[] = {
    {PORT_SRC, "the first input"},
    {PORT_SRC1, "the second input", PORT_IS_BROADCAST},
    {PORT_SRC2, "the condition of select"},
    {PORT_DST, "the result"},
    {0},
};

static const struct op_option options[] = {
    {.own = &types_option}, {OPTION_DDT},     {.own = &tags_option},
    {OPTION_DTAG},          {OPTION_STRIDES}, {.own = &algorithm_option},
    OP_ATTRIBUTES,          {OPTION_INPLACE}, {OPTION_NONE},
};

const struct op binary_op = {
    .name = "binary",
    .summary = "a function of two tensors",
    .example = "2x16x14x14:1x16x1x1",
    .csv_columns = "%sdt%,%ddt%,%stag%,%dtag%,%alg%",
    .ports = ports,
    .options = options,
    .syntax = &syntax,
    .declare = declare,
    .describe = describe,
    .from_node = from_node,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .choose_ties = choose_ties,
    .choose_edges = choose_edges,
    .random_case = random_case,
    .reference = reference,
    .propagate = propagate_binary,
    .params = PARAMS(binary_params),
    .log_names = {"binary"},
    .from_log = from_log,
    .suggest = suggest,
};
