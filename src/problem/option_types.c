#include "problem/option_types.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"

static bool parse_choice(const struct option *option, const char *text, void *field,
                         struct error *error) {
    int index = 0;
    if (!names_parse(option->choices, "value", text, &index, error))
        return false;
    // A list may repeat its choices in other spellings. `most` is then how many there really are.
    *(int *)field = option->most > 0 ? index % (int)option->most : index;
    return true;
}

static void print_choice(const struct option *option, const void *field, struct text *text) {
    text_add(text, option->choices.first[*(const int *)field]);
}

static bool parse_int64(const struct option *option, const char *text, void *field,
                        struct error *error) {
    return number_parse_integer(text, (int64_t)option->least, (int64_t)option->most, field, error);
}

static void print_int64(UNUSED const struct option *option, const void *field, struct text *text) {
    text_printf(text, "%" PRId64, *(const int64_t *)field);
}

static bool parse_int(const struct option *option, const char *text, void *field,
                      struct error *error) {
    int64_t value = 0;
    if (!parse_int64(option, text, &value, error))
        return false;
    *(int *)field = (int)value;
    return true;
}

static void print_int(UNUSED const struct option *option, const void *field, struct text *text) {
    text_printf(text, "%d", *(const int *)field);
}

static bool parse_float(const struct option *option, const char *text, void *field,
                        struct error *error) {
    float *value = field;
    if (!number_parse_float(text, value, error))
        return false;
    if ((double)*value < option->least || (double)*value > option->most)
        return FAIL(error, "%s is out of range: it must be from %g to %g", text, option->least,
                    option->most);
    return true;
}

static void print_float(UNUSED const struct option *option, const void *field, struct text *text) {
    number_print_float(text, *(const float *)field);
}

static bool parse_path(UNUSED const struct option *option, const char *text, void *field,
                       struct error *error) {
    if (strpbrk(text, "\r\n"))
        return FAIL(error, "the path has a line break in it");
    return text_copy(field, PATH_SIZE, text) ||
           FAIL(error, "the path is longer than %d bytes", PATH_SIZE - 1);
}

static void print_string(UNUSED const struct option *option, const void *field, struct text *text) {
    text_add(text, field);
}

static bool parse_dtype(UNUSED const struct option *option, const char *text, void *field,
                        struct error *error) {
    return dtype_parse(text, field, error);
}

static void print_dtype(UNUSED const struct option *option, const void *field, struct text *text) {
    text_add(text, dtype_name(*(const enum dtype *)field));
}

// The parts of a value such as u8:s8:f32.
struct parts {
    char storage[1024];
    const char *at[MAIN_COUNT];
    int count; // may exceed MAIN_COUNT
};

static bool split_parts(const char *text, struct parts *parts, struct error *error) {
    if (!text_copy(parts->storage, sizeof parts->storage, text))
        return FAIL(error, "the value is too long");
    parts->count = 0;
    for (char *cursor = parts->storage; cursor; parts->count++) {
        const char *part = text_next_field(&cursor, ':');
        if (parts->count < MAIN_COUNT)
            parts->at[parts->count] = part;
    }
    return true;
}

static bool parse_dtypes(UNUSED const struct option *option, const char *text, void *field,
                         struct error *error) {
    enum dtype *dtypes = field;
    struct parts parts;
    if (!split_parts(text, &parts, error))
        return false;
    if (parts.count != 1 && parts.count != MAIN_COUNT)
        return FAIL(error, "give one type, or three as SRC:WEI:DST, not %d", parts.count);
    for (int i = 0; i < MAIN_COUNT; i++) {
        if (!dtype_parse(parts.at[parts.count == 1 ? 0 : i], &dtypes[i], error))
            return false;
        if (dtypes[i] == DTYPE_UNDEF)
            return FAIL(error, "only the bias can be undef");
    }
    return true;
}

static void print_dtypes(UNUSED const struct option *option, const void *field, struct text *text) {
    const enum dtype *dtypes = field;
    for (int i = 0; i < MAIN_COUNT; i++)
        text_printf(text, "%s%s", i ? ":" : "", dtype_name(dtypes[i]));
}

static bool parse_tag(UNUSED const struct option *option, const char *text, void *field,
                      struct error *error) {
    return tag_parse(text, field, error);
}

static bool parse_strides(UNUSED const struct option *option, const char *text, void *field,
                          struct error *error) {
    struct shape *strides = field;
    struct parts parts;
    if (!split_parts(text, &parts, error))
        return false;
    if (parts.count != MAIN_COUNT)
        return FAIL(error, "give three lists as SRC:WEI:DST; any may be empty, as in 8x1::");
    for (int i = 0; i < MAIN_COUNT; i++) {
        strides[i] = (struct shape){0};
        if (*parts.at[i] && !shape_parse(parts.at[i], &strides[i], error))
            return false;
    }
    return true;
}

static void print_strides(UNUSED const struct option *option, const void *field,
                          struct text *text) {
    const struct shape *strides = field;
    for (int i = 0; i < MAIN_COUNT; i++)
        text_printf(text, "%s%s", i ? ":" : "", shape_text(&strides[i]).text);
}

static bool parse_scales(UNUSED const struct option *option, const char *text, void *field,
                         struct error *error) {
    return quantization_parse_scales(text, field, error);
}

static void print_scales(UNUSED const struct option *option, const void *field, struct text *text) {
    quantization_print_scales(text, field);
}

static bool parse_zero_points(UNUSED const struct option *option, const char *text, void *field,
                              struct error *error) {
    return quantization_parse_zero_points(text, field, error);
}

static void print_zero_points(UNUSED const struct option *option, const void *field,
                              struct text *text) {
    quantization_print_zero_points(text, field);
}

static bool parse_post_ops(UNUSED const struct option *option, const char *text, void *field,
                           struct error *error) {
    return post_ops_parse(text, field, error);
}

static void print_post_ops(UNUSED const struct option *option, const void *field,
                           struct text *text) {
    post_ops_print(text, field);
}

static bool parse_filter(const char *text, bool keeps, struct kernel_filter *filter,
                         struct error *error) {
    // Batch files quote kernel names, and no shell is there to take the quotes off.
    *filter = (struct kernel_filter){0};
    for (size_t length = 0; *text; text++) {
        if (length + 1 == sizeof filter->names)
            return FAIL(error, "the list is longer than %zu characters", length);
        if ((unsigned char)*text <= ' ')
            return FAIL(error, "kernel names have no spaces");
        if (*text != '"' && *text != '\'')
            filter->names[length++] = *text;
    }
    filter->keeps = keeps && filter->names[0];
    return true;
}

static bool parse_kept(UNUSED const struct option *option, const char *text, void *field,
                       struct error *error) {
    return parse_filter(text, true, field, error);
}

static void print_kept(UNUSED const struct option *option, const void *field, struct text *text) {
    const struct kernel_filter *filter = field;
    text_add(text, filter->keeps ? filter->names : "");
}

static bool parse_skipped(UNUSED const struct option *option, const char *text, void *field,
                          struct error *error) {
    return parse_filter(text, false, field, error);
}

static void print_skipped(UNUSED const struct option *option, const void *field,
                          struct text *text) {
    const struct kernel_filter *filter = field;
    text_add(text, filter->keeps ? "" : filter->names);
}

const struct option_type option_choice = {parse_choice, print_choice};
const struct option_type option_int = {parse_int, print_int};
const struct option_type option_int64 = {parse_int64, print_int64};
const struct option_type option_float = {parse_float, print_float};
const struct option_type option_path = {parse_path, print_string};
const struct option_type option_dtype = {parse_dtype, print_dtype};
const struct option_type option_dtypes = {parse_dtypes, print_dtypes};
const struct option_type option_tag = {parse_tag, print_string};
const struct option_type option_strides = {parse_strides, print_strides};
const struct option_type option_scales = {parse_scales, print_scales};
const struct option_type option_zero_points = {parse_zero_points, print_zero_points};
const struct option_type option_post_ops = {parse_post_ops, print_post_ops};
const struct option_type option_kept_kernels = {parse_kept, print_kept};
const struct option_type option_skipped_kernels = {parse_skipped, print_skipped};
