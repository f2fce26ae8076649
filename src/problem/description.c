#include "problem/description.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "problem/op.h"

static struct parameter *add_parameter(struct description *description, const char *name,
                                       const char *text) {
    description->parameters = memory_make_room(
        description->parameters, description->parameter_count, sizeof *description->parameters);
    struct parameter *parameter = &description->parameters[description->parameter_count++];
    *parameter = (struct parameter){name, memory_copy_string(text)};
    return parameter;
}

static void add_number(struct parameter *parameter, double number) {
    parameter->numbers =
        memory_make_room(parameter->numbers, parameter->count, sizeof *parameter->numbers);
    parameter->numbers[parameter->count++] = number;
}

void description_add_numbers(struct description *description, const char *name,
                             const double *numbers, int count) {
    struct text text = {0};
    for (int i = 0; i < count; i++)
        text_printf(&text, "%s%.17g", i ? ":" : "", numbers[i]);
    struct parameter *parameter = add_parameter(description, name, text_string(&text));
    for (int i = 0; i < count; i++)
        add_number(parameter, numbers[i]);
    text_free(&text);
}

// An option holds an integer or an f32, and prints the latter in as few digits as will do.
static bool read_number(const char *text, double *number) {
    struct error ignored;
    int64_t integer = strcmp(text, "true") == 0;
    float real = 0;
    const bool is_integer = integer || strcmp(text, "false") == 0 ||
                            number_parse_integer(text, INT32_MIN, INT32_MAX, &integer, &ignored);
    const bool is_real = !is_integer && number_parse_float(text, &real, &ignored);
    *number = is_real ? (double)real : (double)integer;
    return is_integer || is_real;
}

static void read_numbers(struct parameter *parameter) {
    char *copy = memory_copy_string(parameter->text);
    for (char *cursor = copy; cursor;) {
        double number = 0;
        if (!read_number(text_next_field(&cursor, ':'), &number)) {
            parameter->count = 0;
            break;
        }
        add_number(parameter, number);
    }
    free(copy);
}

void description_add_text(struct description *description, const char *name, const char *text) {
    read_numbers(add_parameter(description, name, text));
}

void description_add_value(struct description *description, const char *name, const char *value,
                           enum feature_need need) {
    description->features = memory_make_room(description->features, description->feature_count,
                                             sizeof *description->features);
    description->features[description->feature_count++] =
        (struct feature){name, memory_copy_string(value), need};
}

void description_add_feature(struct description *description, const char *name, bool is_present) {
    description_add_value(description, name, "", is_present ? FEATURE_CLAIMED : FEATURE_ABSENT);
}

static struct feature *find_feature(const struct description *description, const char *name) {
    for (int i = 0; i < description->feature_count; i++) {
        if (strcmp(description->features[i].name, name) == 0)
            return &description->features[i];
    }
    error_internal("an op describes %s, which is not among its features", name);
}

void description_set_need(struct description *description, const char *name,
                          enum feature_need need) {
    find_feature(description, name)->need = need;
}

void description_restate(struct description *description, const char *name, const char *value,
                         enum feature_need need) {
    struct feature *feature = find_feature(description, name);
    free(feature->value);
    *feature = (struct feature){feature->name, memory_copy_string(value), need};
    for (int i = 0; i < description->parameter_count; i++) {
        struct parameter *parameter = &description->parameters[i];
        if (strcmp(parameter->name, name) != 0)
            continue;
        free(parameter->text);
        free(parameter->numbers);
        parameter->text = memory_copy_string(value);
        parameter->numbers = NULL;
        parameter->count = 0;
        read_numbers(parameter);
    }
}

void description_set_usual_rank(struct description *description, int rank) {
    struct feature *feature = find_feature(description, "rank");
    feature->need = strtol(feature->value, NULL, 10) == rank ? FEATURE_USUAL : FEATURE_CLAIMED;
}

bool description_is_layout_option(const char *name) {
    return text_ends_with(name, "tag") || text_ends_with(name, "strides");
}

// These say how dnnprobe calls a kernel, and not what it computes.
static bool is_up_to_caller(enum option_id id) {
    return id == OPTION_MB || id == OPTION_CREATION_THREADS || id == OPTION_EXECUTION_THREADS ||
           id == OPTION_PREPACK || id == OPTION_PREPACK_MB || id == OPTION_DATA_FORMAT ||
           id == OPTION_CONST_WEIGHTS;
}

void description_spell_part(struct text *value, const char *option, const char *part) {
    const bool has_value = strcmp(option, option_get(OPTION_SCALES)->name) == 0 ||
                           strcmp(option, option_get(OPTION_ZERO_POINTS)->name) == 0;
    char *copy = memory_copy_string(part);
    char *cursor = copy;
    for (int i = 0; cursor; i++) {
        const char *field = text_next_field(&cursor, ':');
        if (!has_value || i != 2 || !read_number(field, &(double){0}))
            text_printf(value, "%s%s", i ? ":" : "", field);
        else if (cursor)
            text_add(value, ":*");
    }
    free(copy);
}

static void add_attribute(struct description *description, const char *name, char *parts) {
    struct text value = {0};
    for (char *cursor = parts; cursor;) {
        text_clear(&value);
        description_spell_part(&value, name, text_next_field(&cursor, '+'));
        description_add_value(description, name, text_string(&value), FEATURE_CLAIMED);
    }
    text_free(&value);
}

static void add_option(struct description *description, const struct problem *problem,
                       enum option_id id) {
    const struct option *option = option_get(id);
    const bool is_attribute = text_starts_with(option->name, "attr-") || id == OPTION_BIAS_DT;
    struct text value = {0};
    struct text usual = {0};
    if (id == OPTION_BIAS_DT)
        text_add(&value, dtype_name(problem_bias_dtype(problem)));
    else
        option_print(&value, id, problem);
    option_print(&usual, id, op_defaults(problem->op));
    const char *text = text_string(&value);
    const bool is_usual = option->offset == offsetof(struct problem, direction)
                              ? problem_is_forward(problem)
                              : strcmp(text, text_string(&usual)) == 0;
    description_add_text(description, option->name, text);
    if (option->matters && !option->matters(problem))
        description_add_value(description, option->name, text, FEATURE_ABSENT);
    else if (is_usual)
        description_add_value(description, option->name, text,
                              is_attribute ? FEATURE_ABSENT : FEATURE_USUAL);
    else if (is_attribute && *text)
        add_attribute(description, option->name, value.data);
    else
        description_add_value(description, option->name, text, FEATURE_CLAIMED);
    text_free(&value);
    text_free(&usual);
}

const char *description_check_function(enum algorithm algorithm, float alpha, float beta) {
    const bool clips = algorithm == ALG_CLIP || algorithm_forward(algorithm) == ALG_CLIP_V2;
    return clips && alpha > beta ? "a clip whose alpha is above its beta" : NULL;
}

static const char *find_undefined(const struct problem *problem,
                                  const struct description *description) {
    const struct post_ops *post_ops = &problem->post_ops;
    if (!problem_is_forward(problem) &&
        (post_ops->count || problem_is_quantized(problem) || problem->dropout.probability > 0))
        return "a backward pass with post-ops, scales, zero points or dropout";
    if (problem->dropout.probability > 0 && post_ops_find(post_ops, ALG_DEPTHWISE) >= 0)
        return "dropout with a dw post-op";
    for (enum quantized tensor = 0; tensor < QUANTIZED_COUNT; tensor++) {
        if (quantization_has(&problem->scales, tensor) && !(description->scaled >> tensor & 1))
            return "a scale for that input of this op";
        if (quantization_has(&problem->zero_points, tensor) &&
            !(description->shifted >> tensor & 1))
            return "a zero point for that input of this op";
    }
    if (!quantization_is_empty(&problem->reductions) &&
        !dtype_is_integer(problem->dtypes[MAIN_SRC]))
        return "a precomputed reduction of floats";
    for (const struct post_op *op = post_ops->at; op < post_ops->at + post_ops->count; op++) {
        const char *undefined = description_check_function(op->algorithm, op->alpha, op->beta);
        if (undefined)
            return undefined;
    }
    return NULL;
}

void description_make(const struct problem *problem, const struct signature *signature,
                      struct description *description) {
    const struct op *op = problem->op;
    const unsigned results = 1U << QUANTIZED_DST | 1U << QUANTIZED_DW_DST;
    const unsigned factors = op->summation ? 1U << QUANTIZED_SRC | 1U << QUANTIZED_WEI : 0;
    *description = (struct description){.scaled = results | factors | 1U << QUANTIZED_DW_WEI,
                                        .shifted = results | factors};
    for (const struct op_option *entry = op->options; entry->id || entry->own; entry++) {
        const enum option_id id = option_listed(entry);
        if (option_is_in_line(id) && !is_up_to_caller(id) &&
            !description_is_layout_option(option_get(id)->name))
            add_option(description, problem, id);
    }
    char rank[24];
    text_format(rank, sizeof rank, "%" PRId64,
                op->syntax->is_window ? problem->window.rank + 2 : problem->shapes[0].rank);
    description_add_value(description, "rank", rank, FEATURE_USUAL);
    bool is_empty = false;
    for (int i = 0; i < signature->count; i++)
        is_empty = is_empty || shape_count(&signature->at[i].shape) == 0;
    description_add_feature(description, "empty", is_empty);
    if (op->describe)
        op->describe(problem, signature, description);
    if (!description->undefined)
        description->undefined = find_undefined(problem, description);
}

void description_free(struct description *description) {
    for (int i = 0; i < description->parameter_count; i++) {
        free(description->parameters[i].text);
        free(description->parameters[i].numbers);
    }
    for (int i = 0; i < description->feature_count; i++)
        free(description->features[i].value);
    free(description->parameters);
    free(description->features);
    *description = (struct description){0};
}
