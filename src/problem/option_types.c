#include "problem/option_types.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "problem/framework.h"

const char *const option_truth_values[4] = {"false", "true", "0", "1"};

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
    return text_copy(field, PATH_SIZE, text) ||
           FAIL(error, "the value is longer than %d bytes", PATH_SIZE - 1);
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
    const char *given[MAIN_COUNT]; // by tensor; NULL for one that the option does not list
    int count;                     // may exceed MAIN_COUNT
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

// Gives each of the row's tensors its part of the value, or the only part if that may serve all.
static bool split_among_tensors(const struct option *option, const char *text, bool may_share,
                                struct parts *parts, struct error *error) {
    if (!split_parts(text, parts, error))
        return false;
    const int wanted = option->most > 0 ? (int)option->most : __builtin_popcount(option->tensors);
    if (parts->count != wanted && !(may_share && parts->count == 1))
        return FAIL(error, "it has %d part%s, but the form is %s%s", parts->count,
                    parts->count == 1 ? "" : "s", option->value_name,
                    !may_share   ? ", where a part may be empty"
                    : wanted > 1 ? ", or one for all"
                                 : "");
    for (int i = MAIN_COUNT - 1, next = parts->count - 1; i >= 0; i--) {
        const char *part = option->tensors >> i & 1 ? parts->at[next] : NULL;
        next -= part && next > 0;
        parts->given[i] = part;
    }
    return true;
}

static void print_parts(const struct option *option, const char *const parts[MAIN_COUNT],
                        struct text *text) {
    for (int i = 0, printed = 0; i < MAIN_COUNT && (option->most == 0 || printed < option->most);
         i++) {
        if (option->tensors >> i & 1)
            text_printf(text, "%s%s", printed++ ? ":" : "", parts[i]);
    }
}

static bool parse_dtypes(const struct option *option, const char *text, void *field,
                         struct error *error) {
    enum dtype *dtypes = field;
    struct parts parts;
    if (!split_among_tensors(option, text, true, &parts, error))
        return false;
    for (int i = 0; i < MAIN_COUNT; i++) {
        if (parts.given[i] && !dtype_parse(parts.given[i], &dtypes[i], error))
            return false;
        if (parts.given[i] && dtypes[i] == DTYPE_UNDEF)
            return FAIL(error, "only the bias can be undef");
    }
    return true;
}

static void print_dtypes(const struct option *option, const void *field, struct text *text) {
    const enum dtype *dtypes = field;
    print_parts(
        option,
        (const char *const[]){dtype_name(dtypes[0]), dtype_name(dtypes[1]), dtype_name(dtypes[2])},
        text);
}

static bool parse_tag(UNUSED const struct option *option, const char *text, void *field,
                      struct error *error) {
    return tag_parse(text, field, error);
}

static bool parse_optional_tag(const struct option *option, const char *text, void *field,
                               struct error *error) {
    *(struct tag *)field = (struct tag){"undef"};
    return strcmp(text, "undef") == 0 || parse_tag(option, text, field, error);
}

static bool parse_data_format(UNUSED const struct option *option, const char *text, void *field,
                              struct error *error) {
    return framework_parse_format(text, field, error);
}

static bool parse_tags(const struct option *option, const char *text, void *field,
                       struct error *error) {
    struct tag *tags = field;
    struct parts parts;
    bool ok = split_among_tensors(option, text, true, &parts, error);
    for (int i = 0; ok && i < MAIN_COUNT; i++)
        ok = !parts.given[i] || tag_parse(parts.given[i], &tags[i], error);
    return ok;
}

static void print_tags(const struct option *option, const void *field, struct text *text) {
    const struct tag *tags = field;
    print_parts(option, (const char *const[]){tags[0].text, tags[1].text, tags[2].text}, text);
}

static bool parse_strides(const struct option *option, const char *text, void *field,
                          struct error *error) {
    struct shape *strides = field;
    struct parts parts;
    bool ok = split_among_tensors(option, text, false, &parts, error);
    for (int i = 0; ok && i < MAIN_COUNT; i++) {
        strides[i] = (struct shape){0};
        ok = !parts.given[i] || !*parts.given[i] || shape_parse(parts.given[i], &strides[i], error);
    }
    return ok;
}

static void print_strides(const struct option *option, const void *field, struct text *text) {
    const struct shape *strides = field;
    const struct shape_text lists[] = {shape_text(&strides[0]), shape_text(&strides[1]),
                                       shape_text(&strides[2])};
    print_parts(option, (const char *const[]){lists[0].text, lists[1].text, lists[2].text}, text);
}

static bool parse_mask_pair(UNUSED const struct option *option, const char *text, void *field,
                            struct error *error) {
    struct parts parts;
    if (!split_parts(text, &parts, error))
        return false;
    for (int i = 0; i < 2; i++) {
        int64_t mask = 0;
        if (i < parts.count && *parts.at[i] &&
            !number_parse_integer(parts.at[i], 0, (1 << MAX_RANK) - 1, &mask, error))
            return false;
        ((int *)field)[i] = (int)mask;
    }
    return parts.count <= 2 || FAIL(error, "give two masks, as SRC:WEI");
}

static void print_mask_pair(UNUSED const struct option *option, const void *field,
                            struct text *text) {
    text_printf(text, "%d:%d", ((const int *)field)[0], ((const int *)field)[1]);
}

static bool parse_algorithm(const struct option *option, const char *text, void *field,
                            struct error *error) {
    enum algorithm *algorithm = field;
    return algorithm_parse("algorithm", text, algorithm, error) &&
           (((int)*algorithm >= option->least && (int)*algorithm <= option->most) ||
            FAIL(error, "%s is not an algorithm of this driver", algorithm_name(*algorithm)));
}

static void print_algorithm(UNUSED const struct option *option, const void *field,
                            struct text *text) {
    text_add(text, algorithm_name(*(const enum algorithm *)field));
}

static bool parse_fpmath(UNUSED const struct option *option, const char *text, void *field,
                         struct error *error) {
    struct parts parts;
    int mode = 0;
    int applies = 0;
    if (!split_parts(text, &parts, error) ||
        !names_parse(problem_fpmath_names(), "math mode", parts.at[0], &mode, error) ||
        (parts.count > 1 &&
         !names_parse(NAMES(option_truth_values), "truth value", parts.at[1], &applies, error)))
        return false;
    *(struct fpmath *)field = (struct fpmath){(enum fpmath_mode)mode, applies % 2};
    return parts.count <= 2 || FAIL(error, "the form is MODE or MODE:BOOL");
}

static void print_fpmath(UNUSED const struct option *option, const void *field, struct text *text) {
    const struct fpmath *fpmath = field;
    text_printf(text, "%s%s", names_at(problem_fpmath_names(), (int)fpmath->mode),
                fpmath->applies_to_integers ? ":true" : "");
}

static bool parse_context(UNUSED const struct option *option, const char *text, void *field,
                          struct error *error) {
    struct parts parts;
    int64_t threads = 0;
    if (!split_parts(text, &parts, error) ||
        (strcmp(parts.at[0], "auto") != 0 &&
         !number_parse_integer(parts.at[0], 1, 4096, &threads, error)))
        return false;
    *(int *)field = (int)threads;
    for (int i = 1; i < parts.count; i++) {
        if (i >= MAIN_COUNT || strcmp(parts.at[i], "auto") != 0)
            return FAIL(error, "dnnprobe cannot set a core type or the threads per core; give only "
                               "a number of threads");
    }
    return true;
}

static void print_context(const struct option *option, const void *field, struct text *text) {
    if (*(const int *)field)
        print_int(option, field, text);
    else
        text_add(text, "auto");
}

static bool parse_text(UNUSED const struct option *option, const char *text, void *field,
                       UNUSED struct error *error) {
    *(const char **)field = string_pool_keep(text);
    return true;
}

static void print_text(UNUSED const struct option *option, const void *field, struct text *text) {
    text_add(text, *(const char *const *)field);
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

static bool parse_reductions(UNUSED const struct option *option, const char *text, void *field,
                             struct error *error) {
    return quantization_parse_reductions(text, field, error);
}

static void print_reductions(UNUSED const struct option *option, const void *field,
                             struct text *text) {
    quantization_print_reductions(text, field);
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
    struct text names = {0};
    for (; (unsigned char)*text > ' '; text++)
        text_add_bytes(&names, text, *text != '"' && *text != '\'');
    *filter = names.length ? (struct kernel_filter){keeps, string_pool_keep(names.data)}
                           : (struct kernel_filter){0};
    text_free(&names);
    return !*text || FAIL(error, "kernel names have no spaces");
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
    text_add(text, filter->keeps || !filter->names ? "" : filter->names);
}

static bool parse_engine(const struct option *option, const char *text, void *field,
                         struct error *error) {
    const char *colon = strchr(text, ':');
    char name[64];
    int kind = 0;
    int64_t index = 0;
    text_format(name, sizeof name, "%.*s", (int)strcspn(text, ":"), text);
    if (!names_parse(option->choices, "value", name, &kind, error))
        return false;
    if (colon && !number_parse_integer(colon + 1, 0, kind == ENGINE_CPU ? 0 : 1023, &index, error))
        return FAIL_IN(error, "the device's number");
    *(struct engine *)field = (struct engine){(enum engine_kind)kind, (int)index};
    return true;
}

static void print_engine(const struct option *option, const void *field, struct text *text) {
    const struct engine *engine = field;
    text_add(text, names_at(option->choices, (int)engine->kind));
    if (engine->index)
        text_printf(text, ":%d", engine->index);
}

const struct option_type option_engine = {parse_engine, print_engine};
const struct option_type option_choice = {parse_choice, print_choice};
const struct option_type option_int = {parse_int, print_int};
const struct option_type option_int64 = {parse_int64, print_int64};
const struct option_type option_float = {parse_float, print_float};
const struct option_type option_path = {parse_path, print_string};
const struct option_type option_dtype = {parse_dtype, print_dtype};
const struct option_type option_dtypes = {parse_dtypes, print_dtypes};
const struct option_type option_tag = {parse_tag, print_string};
const struct option_type option_optional_tag = {parse_optional_tag, print_string};
const struct option_type option_data_format = {parse_data_format, print_string};
const struct option_type option_strides = {parse_strides, print_strides};
const struct option_type option_scales = {parse_scales, print_scales};
const struct option_type option_zero_points = {parse_zero_points, print_zero_points};
const struct option_type option_reductions = {parse_reductions, print_reductions};
const struct option_type option_post_ops = {parse_post_ops, print_post_ops};
const struct option_type option_kept_kernels = {parse_kept, print_kept};
const struct option_type option_skipped_kernels = {parse_skipped, print_skipped};
const struct option_type option_tags = {parse_tags, print_tags};
const struct option_type option_mask_pair = {parse_mask_pair, print_mask_pair};
const struct option_type option_algorithm = {parse_algorithm, print_algorithm};
const struct option_type option_fpmath = {parse_fpmath, print_fpmath};
const struct option_type option_context = {parse_context, print_context};
const struct option_type option_unsupported = {parse_text, print_text};
const struct option_type option_text = {parse_text, print_text};
