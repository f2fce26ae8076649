// Concatenation of any number of tensors along one axis, each with a scale of its own.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/random_options.h"
#include "data/ties.h"
#include "log/translation.h"
#include "ops/common/axes.h"
#include "problem/editor.h"
#include "problem/entries.h"
#include "problem/option_types.h"
#include "ref/references.h"

#define PORT_INPUT_SCALE "src_scale"
#define SCALE_PREFIX "msrc"

enum { MOST_INPUTS = 1024, MOST_DISTINCT_TAGS = 16 };

// Layouts: one for all inputs, or one each.
struct input_tags {
    int count;
    uint8_t of_input[MOST_INPUTS]; // a place in `distinct`
    struct tag distinct[MOST_DISTINCT_TAGS];
};

struct input_scales {
    bool is_given[MOST_INPUTS];
    float values[MOST_INPUTS];
};

// The inputs have the problem's first shape, except that they have `sizes` along `uneven_axis`.
struct concat_params {
    int axis;
    int count;
    int uneven_axis; // 0 where all shapes are equal
    int64_t sizes[MOST_INPUTS];
    struct input_tags tags;
    struct input_scales scales;
};

static struct shape input_shape(const struct problem *problem, int input) {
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
        const struct shape shape = input_shape(problem, i);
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
        sizes[count++] = input_shape(problem, i).dims[params->axis];
    return count;
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    struct concat_params *params = MUTABLE_PARAMS_OF(problem, concat_params);
    struct shape *first = &problem->shapes[0];
    for (int i = 0; i < params->count; i++)
        params->sizes[i] = first->rank + i < MAX_SIZES ? sizes[first->rank + i]
                                                       : input_shape(problem, i).dims[params->axis];
    params->uneven_axis = params->axis;
    memcpy(first->dims, sizes, (size_t)first->rank * sizeof *sizes);
    first->dims[params->axis] = params->sizes[0];
}

static const struct syntax syntax = {parse_shapes, print_shapes, get_sizes, set_sizes};

static bool add_tag(struct input_tags *tags, const struct tag *tag, struct error *error) {
    int place = 0;
    while (place < MOST_DISTINCT_TAGS && tags->distinct[place].text[0] &&
           strcmp(tags->distinct[place].text, tag->text) != 0)
        place++;
    if (place == MOST_DISTINCT_TAGS || tags->count == MOST_INPUTS)
        return FAIL(error, "there may be %d tags, and %d different ones", MOST_INPUTS,
                    MOST_DISTINCT_TAGS);
    tags->distinct[place] = *tag;
    tags->of_input[tags->count++] = (uint8_t)place;
    return true;
}

static bool parse_tags(UNUSED const struct option *option, const char *text, void *field,
                       struct error *error) {
    struct input_tags *tags = memset(field, 0, sizeof *tags);
    char *copy = memory_copy_string(text);
    bool ok = true;
    for (char *cursor = copy; ok && cursor;) {
        struct tag tag = {""};
        ok = tag_parse(text_next_field(&cursor, ':'), &tag, error) && add_tag(tags, &tag, error);
    }
    free(copy);
    tags->count = tags->distinct[1].text[0] ? tags->count : 1;
    return ok;
}

static void print_tags(UNUSED const struct option *option, const void *field, struct text *text) {
    const struct input_tags *tags = field;
    for (int i = 0; i < tags->count; i++)
        text_printf(text, "%s%s", i ? ":" : "", tags->distinct[tags->of_input[i]].text);
}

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

// With no descriptor for dst, the library gives it the type of the inputs.
static void normalize(struct problem *problem, struct error *warning) {
    enum dtype *dtypes = problem->dtypes;
    if (!tag_is_undef(&problem->tags[MAIN_DST]))
        return;
    if (dtypes[MAIN_DST] != DTYPE_F32 && dtypes[MAIN_DST] != dtypes[MAIN_SRC])
        error_set(warning, "--ddt has no effect with --dtag=undef, where dst has the inputs' type; "
                           "use --dtag=any");
    dtypes[MAIN_DST] = DTYPE_F32;
}

static bool declare_inputs(const struct problem *problem, struct signature *signature,
                           struct shape *dst, struct error *error) {
    const struct concat_params *params = PARAMS_OF(problem, concat_params);
    const struct input_tags *tags = &params->tags;
    if (tags->count != 1 && tags->count != params->count)
        return FAIL(error, "--stag has %d tags for %d inputs; give one for all, or one each",
                    tags->count, params->count);
    *dst = problem->shapes[0];
    dst->dims[params->axis] = 0;
    for (int i = 0; i < params->count; i++) {
        const struct shape shape = input_shape(problem, i);
        if (params->uneven_axis != params->axis && params->sizes[i] != params->sizes[0])
            return FAIL(error,
                        "the inputs differ in dimension %d, so they need --axis=%d and not %d",
                        params->uneven_axis, params->uneven_axis, params->axis);
        if (!signature_set_layout(
                signature_add(signature, PORT_SRC, USE_READ, problem->dtypes[MAIN_SRC], &shape),
                &tags->distinct[tags->of_input[i % tags->count]], NULL, error))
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

// The inputs come first, so that each has its own number as its place.
static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct concat_params *params = PARAMS_OF(problem, concat_params);
    const bool is_left = tag_is_undef(&problem->tags[MAIN_DST]);
    struct shape shape;
    if (is_unsupported(problem, &(struct outcome){0}))
        return true;
    signature_reserve(signature, 2 * params->count);
    return op_has_axis(&problem->shapes[0], params->axis, error) &&
           declare_inputs(problem, signature, &shape, error) &&
           signature_set_layout(
               signature_add(signature, PORT_DST, USE_WRITTEN,
                             problem->dtypes[is_left ? MAIN_SRC : MAIN_DST], &shape),
               is_left ? &(struct tag){"any"} : &problem->tags[MAIN_DST], NULL, error) &&
           declare_scales(params, signature, error) &&
           signature_add_attributes(signature, problem, NULL, error);
}

// dst is a sequence of slabs, and each slab has one part of every input.
struct concat {
    const struct tensor *inputs;
    int count;
    int64_t starts[MOST_INPUTS + 1]; // of the parts in a slab, and then its length
    double scales[MOST_INPUTS];
};

// The specification of one output. It is exact, unless f32 cannot hold the input or its scaled
// value.
static void element(const void *core, int64_t index, double *value, double *error) {
    const struct concat *concat = core;
    const int64_t *starts = concat->starts;
    const int64_t place = index % starts[concat->count];
    int input = 0;
    for (int end = concat->count; end - input > 1;) {
        const int middle = (input + end) / 2;
        *(starts[middle] <= place ? &input : &end) = middle;
    }
    const int64_t slab = index / starts[concat->count];
    const double stored = tensor_get(
        &concat->inputs[input], slab * (starts[input + 1] - starts[input]) + place - starts[input]);
    *value = stored * concat->scales[input];
    const bool is_exact = stored == (double)(float)stored && *value == (double)(float)*value;
    *error = is_exact || *value == stored ? fabs(*value - (double)(float)*value)
                                          : 2 * ROUNDOFF * fabs(*value) + 0x1p-126;
}

static bool reference(const struct operands *operands, struct references *references) {
    static const struct core_type type = {.element = element, .is_copy = true};
    const struct concat_params *params = PARAMS_OF(operands->problem, concat_params);
    struct reference *reference = references_add(references, PORT_DST, 0);
    struct concat *concat =
        reference_start(reference, &type, sizeof *concat, operands_require(operands, PORT_DST));
    concat->inputs = operands->tensors;
    concat->count = params->count;
    for (int i = 0; i < params->count; i++) {
        const struct shape *shape = &operands->tensors[i].shape;
        const struct tensor *scale =
            params->scales.is_given[i] ? operands_get(operands, PORT_INPUT_SCALE, i) : NULL;
        concat->starts[i + 1] =
            concat->starts[i] + shape_count_between(shape, params->axis, shape->rank);
        concat->scales[i] = scale ? tensor_get(scale, 0) : 1;
    }
    epilogue_add_attributes(&reference->epilogue, operands);
    return true;
}

static void choose_data(const struct datagen *datagen) {
    const struct concat_params *params = PARAMS_OF(datagen->problem, concat_params);
    double deviation = 1;
    for (int i = 0; i < params->count; i++) {
        struct fill_rule *input = datagen_rule(datagen, PORT_SRC, i);
        struct fill_rule *scale = datagen_rule(datagen, PORT_INPUT_SCALE, i);
        if (scale) {
            scale->kind = FILL_CONSTANT;
            scale->unit = (double)params->scales.values[i];
        }
        const double factor = scale && scale->unit > 0 ? scale->unit : 1;
        elementwise_choose_input(datagen, input,
                                 (struct elementwise_request){MAGNITUDES_OF_DST, 1, 1 / factor});
        deviation = factor * datagen_rms(input);
    }
    datagen_epilogue(datagen, deviation);
}

static void choose_ties(const struct datagen *datagen) {
    for (int i = 0; i < PARAMS_OF(datagen->problem, concat_params)->count; i++)
        ties_aim(datagen, (struct tie_request){datagen_rule(datagen, PORT_SRC, i),
                                               NULL,
                                               1,
                                               {datagen_rule(datagen, PORT_INPUT_SCALE, i)}});
}

// The inputs share the points out among them, as if they were one tensor.
static void choose_edges(const struct datagen *datagen) {
    const int64_t total = shape_count(&signature_output(datagen->signature)->shape);
    struct fill_rule *first = datagen_rule(datagen, PORT_SRC, 0);
    edges_choose_input(datagen, first, total,
                       (struct edge_request){.most = (double)INFINITY, .has_specials = true});
    for (int i = 1; i < PARAMS_OF(datagen->problem, concat_params)->count; i++) {
        first[i] = first[i - 1];
        first[i].offset += shape_count(&datagen->signature->at[i - 1].shape);
    }
}

static void random_case(struct dice *dice) {
    const char *types = "f32 f32 bf16 s32 s8 u8 | f32 bf16 s8 u8 f16 f8_e4m3";
    const char *tags = "abx abx axb axb aBx8b aBx16b";
    const int rank = random_rank(dice, 2);
    const int axis = dice_one_in(dice, 2) ? 1 : dice_below(dice, rank);
    const int count = 1 + dice_size(dice, dice_one_in(dice, 8) ? 70 : 4);
    const char *type = dice_pick(dice, types);
    text_printf(dice->line, "--concat --axis=%d --sdt=%s", axis, type);
    if (!dice_one_in(dice, 3)) {
        text_printf(dice->line, " --ddt=%s", dice_one_in(dice, 2) ? type : dice_pick(dice, types));
        text_printf(dice->line, " --dtag=%s",
                    dice_one_in(dice, 2) ? "any" : random_tag(dice, rank, tags));
    }
    for (int i = 0, listed = dice_one_in(dice, 3) ? count : 1; i < listed; i++)
        text_printf(dice->line, "%s%s", i ? ":" : " --stag=",
                    count > 8 ? dice_pick(dice, tags) : random_tag(dice, rank, tags));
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

// The inputs pass through the problem's src one by one, which reads a layout as any op's.
static bool read_inputs(struct translation *work) {
    struct concat_params *params = MUTABLE_PARAMS_OF(&work->problem, concat_params);
    struct tag *tag = &work->problem.tags[MAIN_SRC];
    struct text tags = {0};
    bool ok = true;
    for (int i = 0; ok && i < params->count; i++) {
        *tag = (struct tag){"abx"};
        ok = translation_find(work, MAIN_SRC, "src", i) && translation_take(work, MAIN_SRC, false);
        text_printf(&tags, "%s%s", i ? ":" : "", tag->text);
    }
    *tag = (struct tag){"any"};
    ok = ok && translation_set(work, "stag", text_string(&tags));
    text_free(&tags);
    return ok;
}

// Old versions add dst's sizes after a space.
static bool from_log(struct translation *work) {
    struct text sizes = {0};
    const char *logged = work->record->fields[FIELD_PROBLEM];
    text_printf(&sizes, "%.*s", (int)strcspn(logged, " "), logged);
    const bool ok = translation_set_descriptor(work, text_string(&sizes)) && read_inputs(work) &&
                    translation_find(work, MAIN_DST, "dst", 0) &&
                    translation_set(work, "dtag", "any") &&
                    translation_take(work, MAIN_DST, work->main[MAIN_DST]->was_any) &&
                    translation_set(work, "axis", translation_auxiliary(work, "axis:").text);
    text_free(&sizes);
    return ok;
}

static void drop_input(struct problem *problem, int input) {
    struct concat_params *params = MUTABLE_PARAMS_OF(problem, concat_params);
    params->count--;
    params->tags.count -= params->tags.count > 1;
    for (int i = input; i < params->count; i++) {
        params->sizes[i] = params->sizes[i + 1];
        params->tags.of_input[i] = params->tags.of_input[i + 1];
        params->scales.is_given[i] = params->scales.is_given[i + 1];
        params->scales.values[i] = params->scales.values[i + 1];
    }
    params->scales.is_given[params->count] = false;
    problem->shapes[0] = input_shape(problem, 0);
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
        get_sizes(problem, sizes);
        set_sizes(problem, sizes); // which makes the uneven axis the case's own
        op_drop_axis(&problem->shapes[0], axis);
        params->uneven_axis = params->axis -= axis < params->axis;
    }
    return axis < problem->shapes[0].rank + 1;
}

// The copying kernel needs one layout for all tensors.
static void suggest(struct editor *editor) {
    const struct input_tags *tags = &PARAMS_OF(editor->original, concat_params)->tags;
    for (int i = 0; tags->count > 1 && i < MOST_DISTINCT_TAGS && tags->distinct[i].text[0]; i++) {
        struct problem *edited = editor_edit(editor);
        MUTABLE_PARAMS_OF(edited, concat_params)->tags =
            (struct input_tags){1, {0}, {tags->distinct[i]}};
        if (!tag_is_undef(&edited->tags[MAIN_DST]))
            edited->tags[MAIN_DST] = (struct tag){"any"};
        editor_offer(editor, EFFECT_NONE, OPTION_STAG, "all tensors in the layout %s",
                     tags->distinct[i].text);
    }
}

static const struct option_type option_input_tags = {parse_tags, print_tags};
static const struct option_type option_input_scales = {parse_scales, print_scales};

static const struct option tags_option = {
    .name = "stag",
    .value_name = "TAG[:TAG]...",
    .help = "the inputs' layouts: one for all, or one each",
    .default_text = "abx",
    .sweeps = true,
    PARAMS_FIELD(input_tags, concat_params, tags),
    .after = OPTION_STAG,
};

static const struct option dst_tag_option = {
    .name = "dtag",
    .value_name = "TAG",
    .help = "dst's layout; undef leaves its type to the library too, so that --ddt has no effect",
    .default_text = "undef",
    .sweeps = true,
    PROBLEM_FIELD(optional_tag, tags[MAIN_DST]),
    .after = OPTION_DTAG,
};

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

static const struct option scales_option = {
    .name = "attr-scales",
    .value_name = "msrcN:common:VALUE+...",
    .help = "the scales of inputs, counted from 0",
    .default_text = "",
    .sweeps = true,
    PARAMS_FIELD(input_scales, concat_params, scales),
    .after = OPTION_SCALES,
};

static const struct op_option options[] = {
    {OPTION_SDT},
    {OPTION_DDT},
    {.own = &tags_option},
    {.own = &dst_tag_option},
    {.own = &axis_option},
    {.own = &scales_option},
    OP_ATTRIBUTES_AFTER_SCALES,
    {OPTION_NONE},
};

static const struct port ports[] = {
    {PORT_SRC, "the inputs, counted from 0", PORT_IS_MANY},
    {PORT_INPUT_SCALE, "the scale of an input", PORT_IS_MANY | PORT_HOLDS_SCALES},
    {PORT_DST, "the result"},
    {0},
};

const struct op concat_op = {
    .name = "concat",
    .summary = "tensors joined along an axis",
    .example = "2x16x7x7:2x32x7x7",
    .csv_columns = "%sdt%,%ddt%,%stag%,%dtag%,%axis%",
    .ports = ports,
    .options = options,
    .params = PARAMS(concat_params),
    .syntax = &syntax,
    .declare = declare,
    .name_axes = op_name_image_axes,
    .choose_data = choose_data,
    .choose_ties = choose_ties,
    .choose_edges = choose_edges,
    .reference = reference,
    .random_case = random_case,
    .normalize = normalize,
    .is_unsupported = is_unsupported,
    .log_names = {"concat"},
    .from_log = from_log,
    .suggest = suggest,
    .simplify = simplify,
};
