// Channel shuffle: an axis of C elements, seen as C / group rows of `group`, is transposed. The
// gradient transposes it back.
#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/random_options.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "problem/editor.h"
#include "problem/option_types.h"
#include "ref/references.h"
#include "tensor/rows.h"

struct shuffle_params {
    int axis, group;
};

enum { SHUFFLES_BACK = 1, ONLY_COPIES };

// The input is the first argument, and the output the second. The output follows the input's
// layout.
static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct shuffle_params *params = PARAMS_OF(problem, shuffle_params);
    const struct shape *shape = &problem->shapes[0];
    const bool forward = problem_is_forward(problem);
    if (!op_has_direction(problem, error) || !op_has_axis(shape, params->axis, error))
        return false;
    if (shape->dims[params->axis] % params->group)
        return FAIL(error, "--group=%d does not divide dimension %d, which is %" PRId64,
                    params->group, params->axis, shape->dims[params->axis]);
    return signature_add_main(signature, problem, forward ? PORT_SRC : PORT_DIFF_DST, USE_READ,
                              MAIN_SRC, shape, error) &&
           signature_add_main(signature, problem, forward ? PORT_DST : PORT_DIFF_SRC, USE_WRITTEN,
                              MAIN_DST, shape, error) &&
           signature_add_attributes(signature, problem, NULL, error);
}

struct shuffle {
    const struct tensor *input;
    struct rows rows;
    int64_t columns; // of the matrix that the input's axis is
};

static int64_t origin_of(const struct shuffle *shuffle, int64_t index) {
    const int64_t height = shuffle->rows.length / shuffle->columns;
    const int64_t to = index / shuffle->rows.stride % shuffle->rows.length;
    const int64_t from = to % height * shuffle->columns + to / height;
    return index + (from - to) * shuffle->rows.stride;
}

// The specification: one output in f64, and the error that a right kernel may have there.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct shuffle *shuffle = core;
    *value = tensor_get(shuffle->input, origin_of(shuffle, index));
    *error = 0;
}

// Outputs come in pieces: what lies inside the axis, or else a column of the transposed axis.
static void copy_run(const void *core, int64_t start, int64_t count, double *values,
                     double *errors) {
    const struct shuffle *shuffle = core;
    const int64_t inner = shuffle->rows.stride;
    const int64_t height = shuffle->rows.length / shuffle->columns;
    const int64_t piece = inner > 1 ? inner : height;
    for (int64_t done = 0, length = 0; done < count; done += length) {
        length = number_min(piece - (start + done) % piece, count - done);
        dtype_load(shuffle->input->dtype, shuffle->input->data, origin_of(shuffle, start + done),
                   inner > 1 ? 1 : shuffle->columns, length, values + done);
    }
    vector_fill(errors, count, 0);
}

static bool fast_path(const void *core, core_sink *sink, void *context) {
    return reference_pass_runs(core, shape_count(&((const struct shuffle *)core)->input->shape),
                               copy_run, sink, context);
}

static bool reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {element, fast_path, .is_copy = true,
                                          .goes_in_order = true};
    const struct shuffle_params *params = PARAMS_OF(operands->problem, shuffle_params);
    const char *output = signature_output(operands->signature)->port->name;
    const struct rows rows = rows_along(&operands->tensors[0].shape, params->axis);
    const bool goes_back =
        problem_is_forward(operands->problem) == (operands->mistake == SHUFFLES_BACK);
    struct reference *reference = references_add(references, output, 0);
    struct shuffle *shuffle =
        reference_start(reference, &type, sizeof *shuffle, operands_require(operands, output));
    *shuffle = (struct shuffle){&operands->tensors[0], rows,
                                operands->mistake == ONLY_COPIES ? 1
                                : goes_back                      ? rows.length / params->group
                                                                 : params->group};
    epilogue_add_attributes(&reference->epilogue, operands);
    return true;
}

static void choose_data(const struct datagen *datagen) {
    struct fill_rule *input = &datagen->recipe->rules[0];
    elementwise_choose_input(datagen, input, (struct elementwise_request){MAGNITUDES_OF_DST, 1, 1});
    datagen_epilogue(datagen, elementwise_deviation(datagen, input));
}

static void choose_edges(const struct datagen *datagen) {
    edges_choose_elementwise(datagen, &datagen->recipe->rules[0], 1,
                             (struct edge_request){.most = (double)INFINITY, .has_specials = true});
}

static void random_case(struct dice *dice) {
    const int rank = dice_one_in(dice, 3) ? 4 : random_rank(dice, 1);
    const int axis = rank > 1 && !dice_one_in(dice, 3) ? 1 : dice_below(dice, rank);
    const int group = dice_size(dice, dice_one_in(dice, 4) ? 20 : 6);
    text_printf(dice->line, "--shuffle --dir=%s", dice_pick(dice, "FWD_D FWD_I BWD_D"));
    text_printf(dice->line, " --dt=%s",
                dice_pick(dice, "f32 f32 bf16 s32 s8 u8 | f32 bf16 f16 f8_e4m3"));
    text_printf(dice->line, " --tag=%s --group=%d --axis=%d",
                random_tag(dice, rank, "abx axb aBx8b aBx16b | aBx4b"), group, axis);
    for (int i = 0; i < rank; i++)
        text_printf(dice->line, "%c%d", i ? 'x' : ' ',
                    i == axis ? group * dice_size(dice, 17) : dice_size(dice, i == 1 ? 20 : 7));
}

// Old versions call the group group_size.
static bool from_log(struct translation *work) {
    const char *group = *translation_auxiliary(work, "group:").text ? "group:" : "group_size:";
    return translation_find_unary(work, "src", "dst") && translation_set_sizes(work) &&
           translation_take_unary(work) && translation_set_direction(work) &&
           translation_set(work, "axis", translation_auxiliary(work, "axis:").text) &&
           translation_set(work, "group", translation_auxiliary(work, group).text);
}

// Vector kernels gather from blocks of channels.
static void suggest(struct editor *editor) {
    editor_offer_option(editor, "tag", "aBx16b", EFFECT_NONE, "the channels in blocks of 16");
    editor_offer_option(editor, "tag", "aBx8b", EFFECT_NONE, "the channels in blocks of 8");
}

// Each axis before the shuffled one, and then each smaller group that keeps the number of groups.
static bool simplify(struct problem *problem, int index) {
    struct shuffle_params *params = MUTABLE_PARAMS_OF(problem, shuffle_params);
    int64_t *length = &problem->shapes[0].dims[params->axis];
    const int group = 2 + index - params->axis;
    if (index < params->axis) {
        op_drop_axis(&problem->shapes[0], index);
        params->axis--;
        return true;
    }
    if (group >= params->group || group > 17)
        return false;
    *length = *length / params->group * group;
    params->group = group;
    return true;
}

static const struct option group_option = {
    .name = "group",
    .value_name = "N",
    .help = "the size of a group, which must divide the shuffled dimension",
    .default_text = "1",
    .sweeps = true,
    PARAMS_FIELD(int, shuffle_params, group),
    .least = 1,
    .most = INT32_MAX,
    .after = OPTION_STRIDES,
};

static const struct option axis_option = {
    .name = "axis",
    .value_name = "N",
    .help = "the dimension that is shuffled, counted from 0",
    .default_text = "1",
    .sweeps = true,
    PARAMS_FIELD(int, shuffle_params, axis),
    .most = MAX_RANK - 1,
    .after = OPTION_STRIDES,
};

static const struct op_option options[] = {
    {OPTION_DIR, "FWD_D"}, {OPTION_DT_SINGLE}, {OPTION_TAG},  {.own = &group_option},
    {.own = &axis_option}, OP_ATTRIBUTES,      {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the input"},
    {PORT_DST, "the result"},
    {PORT_DIFF_DST, "the gradient of dst"},
    {PORT_DIFF_SRC, "the gradient of src"},
    {0},
};

static const struct mistake mistakes[] = {
    [SHUFFLES_BACK] = {"wrong-permutation",
                       "The axis is shuffled the opposite way; the size of a group has been taken "
                       "for the number of groups, or the reverse."},
    [ONLY_COPIES] = {"wrong-permutation", "The input is copied without being shuffled."},
    {0},
};

const struct op shuffle_op = {
    .name = "shuffle",
    .summary = "channel shuffle",
    .example = "2x16x7x7",
    .csv_columns = "%dir%,%dt%,%tag%,%group%,%axis%",
    .ports = ports,
    .options = options,
    .params = PARAMS(shuffle_params),
    .syntax = &syntax_shape,
    .declare = declare,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .choose_edges = choose_edges,
    .reference = reference,
    .random_case = random_case,
    .log_names = {"shuffle"},
    .from_log = from_log,
    .mistakes = mistakes,
    .suggest = suggest,
    .simplify = simplify,
};
