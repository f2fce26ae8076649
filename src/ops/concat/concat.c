// Concat's tensors, options, random cases and logs.
#include "ops/concat/concat.h"

#include "base/number.h"
#include "data/random_options.h"
#include "graph/node_problem.h"
#include "ops/common/axes.h"
#include "problem/description.h"
#include "problem/option_types.h"
#include "ref/propagation.h"

static void normalize(struct problem *problem, struct error *warning) {
    inputs_normalize(problem, problem->dtypes[MAIN_SRC], warning);
}

static bool declare_inputs(const struct problem *problem, struct signature *signature,
                           struct shape *dst, struct error *error) {
    const struct concat_params *params = PARAMS_OF(problem, concat_params);
    *dst = problem->shapes[0];
    dst->dims[params->axis] = 0;
    for (int i = 0; i < params->count; i++) {
        const struct shape shape = concat_input_shape(problem, i);
        if (params->uneven_axis != params->axis && params->sizes[i] != params->sizes[0])
            return FAIL(error,
                        "the inputs differ in dimension %d, so they need --axis=%d and not %d",
                        params->uneven_axis, params->uneven_axis, params->axis);
        if (!inputs_declare_next(problem, signature, params->count, problem->dtypes[MAIN_SRC],
                                 &shape, error))
            return false;
        dst->dims[params->axis] =
            number_min(dst->dims[params->axis] + shape.dims[params->axis], MAX_ELEMENTS + 1);
    }
    return true;
}

static bool declare_scales(const struct concat_params *params, struct signature *signature,
                           struct error *error) {
    for (int i = 0; i < MOST_INPUTS; i++) {
        if (!params->scales.is_given[i])
            continue;
        if (i >= params->count)
            return FAIL(error, "there is a scale for msrc%d, but the last input is msrc%d", i,
                        params->count - 1);
        struct argument *scale = signature_add(signature, PORT_INPUT_SCALE, USE_READ, DTYPE_F32,
                                               &(struct shape){1, {1}});
        scale->index = i;
        scale->tag = (struct tag){"a"};
        scale->quantization = (struct quantization_entry){
            {POLICY_COMMON}, DTYPE_F32, (double)params->scales.values[i]};
        text_format(scale->name, sizeof scale->name, PORT_INPUT_SCALE "%d", i);
    }
    return true;
}

static bool is_unsupported(const struct problem *problem, struct outcome *outcome) {
    return (problem->dtypes[MAIN_SRC] == DTYPE_E8M0 || problem->dtypes[MAIN_DST] == DTYPE_E8M0) &&
           !outcome_skip(outcome, SKIP_OWN_LIMIT, "e8m0 is supported only for scales");
}

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct concat_params *params = PARAMS_OF(problem, concat_params);
    struct shape shape;
    if (is_unsupported(problem, &(struct outcome){0}))
        return true;
    signature_reserve(signature, 2 * params->count);
    return op_has_axis(&problem->shapes[0], params->axis, error) &&
           declare_inputs(problem, signature, &shape, error) &&
           inputs_declare_dst(problem, signature, &shape, error) &&
           declare_scales(params, signature, error) &&
           signature_add_attributes(signature, problem, NULL, error);
}

static void random_case(struct dice *dice) {
    const char *types = "f32 f32 bf16 s32 s8 u8 | f32 bf16 s8 u8 f16 f8_e4m3";
    const int rank = random_rank(dice, 2);
    const int axis = dice_one_in(dice, 2) ? 1 : dice_below(dice, rank);
    const int count = 1 + dice_size(dice, dice_one_in(dice, 8) ? 70 : 4);
    const char *type = dice_pick(dice, types);
    text_printf(dice->line, "--concat --axis=%d --sdt=%s", axis, type);
    inputs_random_layouts(dice, rank, count, type, types);
    const char *lead = " --attr-scales=";
    for (int i = dice_one_in(dice, 3) ? 0 : count; i < count; i++) {
        char name[16];
        text_format(name, sizeof name, SCALE_PREFIX "%d", i);
        random_entry(dice, &lead, name, NULL, random_scale(dice));
    }
    struct shape shape = {0};
    while (shape.rank < rank)
        shape_append(&shape, dice_size(dice, shape.rank == 1 ? 40 : 6));
    for (int i = 0; i < count; i++) {
        shape.dims[axis] = i && dice_one_in(dice, 12) ? 0 : dice_size(dice, axis == 1 ? 40 : 6);
        text_printf(dice->line, "%c%s", i ? ':' : ' ', shape_text(&shape).text);
    }
}

static bool from_node(struct node_problem *work, struct error *error) {
    struct concat_params *params = MUTABLE_PARAMS_OF(&work->problem, concat_params);
    const struct shape *first = node_shape(work, 0);
    if (!node_axis(work, "axis", 0, first->rank, &params->axis, error))
        return false;
    work->problem.shapes[0] = *first;
    params->uneven_axis = params->axis;
    params->count = work->node->input_count;
    for (int i = 0; i < params->count; i++) {
        params->sizes[i] = node_shape(work, i)->dims[params->axis];
        const struct shape wanted = concat_input_shape(&work->problem, i);
        if (!shape_equal(&wanted, node_shape(work, i)))
            return FAIL(error, "its inputs, %s and %s, differ in more than dimension %d",
                        shape_text(first).text, shape_text(node_shape(work, i)).text, params->axis);
    }
    bool ok = node_declare(work, error);
    for (int i = 0; ok && i < params->count; i++)
        ok = node_read(work, i, PORT_SRC, i, node_view(work, i), error);
    if (ok)
        node_write(work, 0, PORT_DST, &signature_output(&work->signature)->shape);
    return ok;
}

// Old versions add dst's sizes after a space.
static bool from_log(struct translation *work) {
    struct text sizes = {0};
    const char *logged = work->record->fields[FIELD_PROBLEM];
    text_printf(&sizes, "%.*s", (int)strcspn(logged, " "), logged);
    const bool ok = translation_set_descriptor(work, text_string(&sizes)) &&
                    inputs_from_log(work, PARAMS_OF(&work->problem, concat_params)->count, NULL) &&
                    translation_set(work, "axis", translation_auxiliary(work, "axis:").text);
    text_free(&sizes);
    return ok;
}

static void drop_input(struct problem *problem, int input) {
    struct concat_params *params = MUTABLE_PARAMS_OF(problem, concat_params);
    params->count--;
    inputs_drop_tag(problem, input);
    for (int i = input; i < params->count; i++) {
        params->sizes[i] = params->sizes[i + 1];
        params->scales.is_given[i] = params->scales.is_given[i + 1];
        params->scales.values[i] = params->scales.values[i + 1];
    }
    params->scales.is_given[params->count] = false;
    problem->shapes[0] = concat_input_shape(problem, 0);
}

// Each input, then each scale, then each dimension.
static bool simplify(struct problem *problem, int index) {
    struct concat_params *params = MUTABLE_PARAMS_OF(problem, concat_params);
    const int axis = index - 2 * params->count;
    if (index < params->count && params->count > 1) {
        drop_input(problem, index);
    } else if (axis < 0) {
        params->scales.is_given[index % params->count] = false;
    } else if (axis < problem->shapes[0].rank && axis != params->axis) {
        int64_t sizes[MAX_SIZES] = {0};
        concat_syntax.get_sizes(problem, sizes);
        concat_syntax.set_sizes(problem, sizes); // which makes the uneven axis the case's own
        op_drop_axis(&problem->shapes[0], axis);
        params->uneven_axis = params->axis -= axis < params->axis;
    }
    return axis < problem->shapes[0].rank + 1;
}

static const struct option axis_option = {
    .name = "axis",
    .value_name = "N",
    .help = "the dimension along which the inputs are joined, counted from 0",
    .default_text = "1",
    .sweeps = true,
    PARAMS_FIELD(int, concat_params, axis),
    .most = MAX_RANK - 1,
    .after = OPTION_STRIDES,
};

static const struct op_option options[] = {
    {OPTION_SDT},
    {OPTION_DDT},
    {.own = &inputs_tags_option},
    {.own = &inputs_dst_tag_option},
    {.own = &axis_option},
    {.own = &concat_scales_option},
    OP_ATTRIBUTES_AFTER_SCALES,
    {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the inputs, counted from 0", PORT_IS_MANY},
    {PORT_INPUT_SCALE, "the scale of an input", PORT_IS_MANY | PORT_HOLDS_SCALES},
    {PORT_DST, "the result"},
    {0},
};

static void describe(const struct problem *problem, const struct signature *signature,
                     struct description *description) {
    const int count = PARAMS_OF(problem, concat_params)->count;
    char text[16];
    text_format(text, sizeof text, "%d", count);
    inputs_describe(signature, count, description);
    description_add_value(description, "inputs", text,
                          count == 2 ? FEATURE_USUAL : FEATURE_CLAIMED);
}

const struct op concat_op = {
    .name = "concat",
    .summary = "tensors joined along an axis",
    .example = "2x16x7x7:2x32x7x7",
    .csv_columns = "%sdt%,%ddt%,%stag%,%dtag%,%axis%",
    .ports = ports,
    .options = options,
    .params = PARAMS(concat_params),
    .syntax = &concat_syntax,
    .declare = declare,
    .describe = describe,
    .from_node = from_node,
    .name_axes = op_name_image_axes,
    .choose_data = concat_choose_data,
    .choose_ties = concat_choose_ties,
    .choose_edges = concat_choose_edges,
    .reference = concat_reference,
    .propagate = propagate_linear,
    .random_case = random_case,
    .normalize = normalize,
    .is_unsupported = is_unsupported,
    .log_names = {"concat"},
    .from_log = from_log,
    .suggest = inputs_suggest_one_layout,
    .simplify = simplify,
};
