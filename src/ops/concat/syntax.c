// How a concat's descriptor and the scales of its inputs are spelled.
#include <strings.h>

#include "base/number.h"
#include "ops/concat/concat.h"
#include "problem/entries.h"
#include "problem/named_sizes.h"
#include "problem/option_types.h"

struct shape concat_input_shape(const struct problem *problem, int input) {
    const struct concat_params *params = PARAMS_OF(problem, concat_params);
    struct shape shape = problem->shapes[0];
    shape.dims[params->uneven_axis] = params->sizes[input];
    return shape;
}

static bool add_input(struct problem *problem, const struct shape *shape, struct error *error) {
    struct concat_params *params = MUTABLE_PARAMS_OF(problem, concat_params);
    if (params->count == MOST_INPUTS)
        return FAIL(error, "there are more than %d inputs", MOST_INPUTS);
    if (params->count == 0)
        problem->shapes[0] = *shape;
    const struct shape *first = &problem->shapes[0];
    if (shape->rank != first->rank)
        return FAIL(error, "src%d, %s, has another number of dimensions than src0, %s",
                    params->count, shape_text(shape).text, shape_text(first).text);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == first->dims[axis] || axis == params->uneven_axis)
            continue;
        params->sizes[params->count] = shape->dims[params->uneven_axis];
        for (int i = 0; i <= params->count; i++) {
            if (params->sizes[i] != params->sizes[0])
                return FAIL(
                    error,
                    "the inputs differ in dimensions %d and %d, but may differ only along --axis",
                    params->uneven_axis, axis);
        }
        for (int i = 0; i < params->count; i++)
            params->sizes[i] = first->dims[axis];
        params->uneven_axis = axis;
    }
    params->sizes[params->count++] = shape->dims[params->uneven_axis];
    return true;
}

static bool parse_shapes(char *text, struct problem *problem, struct error *error) {
    struct concat_params *params = MUTABLE_PARAMS_OF(problem, concat_params);
    params->count = params->uneven_axis = 0;
    while (text) {
        struct shape shape;
        if (!shape_parse(text_next_field(&text, ':'), &shape, error))
            return FAIL_IN(error, "src%d", params->count);
        if (!add_input(problem, &shape, error))
            return false;
    }
    return true;
}

static void print_shapes(struct text *text, const struct problem *problem) {
    for (int i = 0; i < PARAMS_OF(problem, concat_params)->count; i++) {
        const struct shape shape = concat_input_shape(problem, i);
        text_printf(text, "%s%s", i ? ":" : "", shape_text(&shape).text);
    }
}

// The sizes that the inputs share, and then those of the first few along the axis.
static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    const struct concat_params *params = PARAMS_OF(problem, concat_params);
    int count = 0;
    for (int axis = 0; axis < problem->shapes[0].rank; axis++)
        sizes[count++] = axis == params->axis ? 1 : problem->shapes[0].dims[axis];
    for (int i = 0; i < params->count && count < MAX_SIZES; i++)
        sizes[count++] = concat_input_shape(problem, i).dims[params->axis];
    return count;
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    struct concat_params *params = MUTABLE_PARAMS_OF(problem, concat_params);
    struct shape *first = &problem->shapes[0];
    for (int i = 0; i < params->count; i++)
        params->sizes[i] = first->rank + i < MAX_SIZES
                               ? sizes[first->rank + i]
                               : concat_input_shape(problem, i).dims[params->axis];
    params->uneven_axis = params->axis;
    memcpy(first->dims, sizes, (size_t)first->rank * sizeof *sizes);
    first->dims[params->axis] = params->sizes[0];
}

static void name_sizes(const struct problem *problem, struct named_sizes *sizes) {
    const struct concat_params *params = PARAMS_OF(problem, concat_params);
    struct shape dst = problem->shapes[0];
    for (int i = 1; params->axis < dst.rank && i < params->count; i++) {
        const int64_t more = concat_input_shape(problem, i).dims[params->axis];
        dst.dims[params->axis] = number_min(dst.dims[params->axis] + more, MAX_ELEMENTS);
    }
    named_sizes_add_shape(sizes, "dim", &dst);
    named_sizes_add(sizes, "inputs", params->count);
}

const struct syntax concat_syntax = {parse_shapes, print_shapes, get_sizes, set_sizes, name_sizes};

// After its name, an entry is spelled as that of any other op's src.
static bool parse_scale(char *entry, void *field, struct error *error) {
    struct input_scales *scales = field;
    const char *name = text_next_field(&entry, ':');
    int64_t input = 0;
    if (strncasecmp(name, SCALE_PREFIX, strlen(SCALE_PREFIX)) != 0 ||
        !number_parse_integer(name + strlen(SCALE_PREFIX), 0, MOST_INPUTS - 1, &input, error))
        return FAIL(
            error, "concat has scales for its inputs, msrc0, msrc1 and so on, and none for '%.40s'",
            name);
    if (scales->is_given[input])
        return FAIL(error, "%s is given twice", name);
    struct quantization set;
    char spelled[128];
    text_format(spelled, sizeof spelled, "src:%s", entry ? entry : "");
    if (entry && !quantization_parse_scales(spelled, &set, error))
        return false;
    const struct quantization_entry *scale = &set.of[QUANTIZED_SRC];
    if (!entry || !mask_is_single(scale->mask) || scale->mask.policy == POLICY_HOST_SCALAR ||
        scale->dtype != DTYPE_F32 || scale->groups[0])
        return FAIL(error, "an input of concat has one f32 scale, as in %s:common:2", name);
    scales->is_given[input] = true;
    scales->values[input] = (float)scale->value;
    return true;
}

static bool parse_scales(UNUSED const struct option *option, const char *text, void *field,
                         struct error *error) {
    return entries_parse(text, parse_scale, memset(field, 0, sizeof(struct input_scales)), error);
}

static void print_scales(UNUSED const struct option *option, const void *field, struct text *text) {
    const struct input_scales *scales = field;
    for (int i = 0, printed = 0; i < MOST_INPUTS; i++) {
        if (!scales->is_given[i])
            continue;
        text_printf(text, "%s" SCALE_PREFIX "%d:common:", printed++ ? "+" : "", i);
        number_print_float(text, scales->values[i]);
    }
}

static const struct option_type option_input_scales = {parse_scales, print_scales};

const struct option concat_scales_option = {
    .name = "attr-scales",
    .value_name = "msrcN:common:VALUE+...",
    .help = "the scales of inputs, counted from 0",
    .default_text = "",
    .sweeps = true,
    PARAMS_FIELD(input_scales, concat_params, scales),
    .after = OPTION_SCALES,
};
