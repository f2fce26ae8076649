// The options of attention: benchdnn's, and those for what else frameworks ask of it.
#include <ctype.h>
#include <stdlib.h>

#include "ops/sdpa/sdpa.h"
#include "problem/entries.h"
#include "problem/option_types.h"

typedef bool part_parser(const char *text, void *field, int tensor, struct error *error);

// Reads a value such as a:b:c:d, which has a part for each tensor.
static bool parse_parts(const struct option *option, const char *text, bool may_share,
                        part_parser *parse, void *field, struct error *error) {
    int count = 1;
    for (const char *at = text; *at; at++)
        count += *at == ':';
    if (count != SDPA_TENSORS && !(may_share && count == 1))
        return FAIL(error, "it has %d part%s, but the form is %s, %s", count, count == 1 ? "" : "s",
                    option->value_name, may_share ? "or one for all" : "where a part may be empty");
    char *copy = memory_copy_string(text);
    char *cursor = copy;
    bool ok = true;
    for (int i = 0; ok && i < SDPA_TENSORS; i++)
        ok = parse(count == 1 ? text : text_next_field(&cursor, ':'), field, i, error);
    free(copy);
    return ok;
}

static bool parse_type(const char *text, void *field, int tensor, struct error *error) {
    enum dtype *dtype = (enum dtype *)field + tensor;
    return dtype_parse(text, dtype, error) &&
           (*dtype != DTYPE_UNDEF || FAIL(error, "no tensor of attention can be undef"));
}

static bool parse_types(const struct option *option, const char *text, void *field,
                        struct error *error) {
    return parse_parts(option, text, true, parse_type, field, error);
}

static void print_types(UNUSED const struct option *option, const void *field, struct text *text) {
    for (int i = 0; i < SDPA_TENSORS; i++)
        text_printf(text, "%s%s", i ? ":" : "", dtype_name(((const enum dtype *)field)[i]));
}

static bool parse_stride_list(const char *text, void *field, int tensor, struct error *error) {
    struct shape *strides = (struct shape *)field + tensor;
    *strides = (struct shape){0};
    return !*text || shape_parse(text, strides, error);
}

static bool parse_strides(const struct option *option, const char *text, void *field,
                          struct error *error) {
    return parse_parts(option, text, false, parse_stride_list, field, error);
}

static void print_strides(UNUSED const struct option *option, const void *field,
                          struct text *text) {
    for (int i = 0; i < SDPA_TENSORS; i++)
        text_printf(text, "%s%s", i ? ":" : "", shape_text((const struct shape *)field + i).text);
}

static const char axis_letters[] = "BHQK";

static bool parse_dims(UNUSED const struct option *option, const char *text, void *field,
                       struct error *error) {
    bool ok = strlen(text) == 2 * SDPA_RANK - 1;
    int bits = 0;
    for (int axis = 0; ok && axis < SDPA_RANK; axis++, text += 2) {
        const bool varies = toupper((unsigned char)*text) == axis_letters[axis];
        bits |= varies << axis;
        ok = (varies || *text == '1') && (!text[1] || tolower((unsigned char)text[1]) == 'x');
    }
    *(int *)field = bits;
    return ok || FAIL(error, "write the letters BxHxQxK, with 1 for each dimension along which the "
                             "mask is broadcast, as in Bx1x1xK");
}

static void print_dims(UNUSED const struct option *option, const void *field, struct text *text) {
    for (int axis = 0; axis < SDPA_RANK; axis++)
        text_printf(text, "%s%c", axis ? "x" : "",
                    *(const int *)field >> axis & 1 ? axis_letters[axis] : '1');
}

// Ours, then those of verbose logs, then those of benchdnn's arguments.
static const char *const quantized_names[] = {PORT_KEY, PORT_VALUE, "kq", "vs", "src1", "src2"};

struct entry_target {
    struct quantization_entry *entries;
    bool is_scale;
};

// After its name, an entry is spelled as that of any other op's weights.
static bool parse_entry(char *text, void *context, struct error *error) {
    const struct entry_target *target = context;
    int index = 0;
    if (!names_parse(NAMES(quantized_names), "tensor", text_next_field(&text, ':'), &index, error))
        return false;
    const char *name = quantized_names[index % 2];
    struct quantization_entry *entry = &target->entries[SDPA_KEY + index % 2];
    if (entry->mask.policy)
        return FAIL(error, "%s is given twice", name);
    if (!text)
        return FAIL(error, "a mask must follow, as in %s:common:2 or %s:per_tensor", name, name);
    struct quantization set;
    struct text spelled = {0};
    text_printf(&spelled, "wei:%s", text);
    const bool ok = (target->is_scale ? quantization_parse_scales
                                      : quantization_parse_zero_points)(spelled.data, &set, error);
    text_free(&spelled);
    memcpy(entry, &set.of[QUANTIZED_WEI], sizeof *entry);
    return ok;
}

static bool holds_scales(const struct option *option) {
    return option->after == OPTION_SCALES;
}

static bool parse_entries(const struct option *option, const char *text, void *field,
                          struct error *error) {
    struct entry_target target = {memset(field, 0, option->size), holds_scales(option)};
    return entries_parse(text, parse_entry, &target, error);
}

static void print_entries(const struct option *option, const void *field, struct text *text) {
    const struct quantization_entry *entries = field;
    for (int i = SDPA_KEY, printed = 0; i <= SDPA_VALUE; i++) {
        const struct quantization set = {.of[QUANTIZED_WEI] = entries[i]};
        struct text spelled = {0};
        if (!entries[i].mask.policy)
            continue;
        (holds_scales(option) ? quantization_print_scales
                              : quantization_print_zero_points)(&spelled, &set);
        text_printf(text, "%s%s%s", printed++ ? "+" : "", quantized_names[i - SDPA_KEY],
                    strchr(spelled.data, ':'));
        text_free(&spelled);
    }
}

static const struct option_type option_four_types = {parse_types, print_types};
static const struct option_type option_four_strides = {parse_strides, print_strides};
static const struct option_type option_mask_dims = {parse_dims, print_dims};
static const struct option_type option_kv_entries = {parse_entries, print_entries};

static bool has_mask_dims(const struct problem *problem) {
    const enum sdpa_mask mask = sdpa_params(problem)->mask;
    return mask == SDPA_MASK_BUFFER || mask == SDPA_MASK_SELECT;
}

static const char *const masks[] = {
    "none", "buffer", "buffer_1d", "buffer_2d", "causal_top_left", "causal_bottom_right", "select"};
static const char *const scales[] = {"library", "mul", "div", "none"};
static const char *const softmaxes[] = {"SOFTMAX_INF_AS_ZERO", "SOFTMAX",
                                        "softmax_accurate_inf_as_zero", "softmax_accurate"};

#define OWN(...)                                                                                   \
    {                                                                                              \
        .own = &(const struct option) {                                                            \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define FIELD(kind, member) SCOPE_PROBLEM, true, PARAMS_FIELD(kind, sdpa_params, member)

// One row an option: name, alias, value, help and default; then its field and its place in a line.
// clang-format off
const struct op_option sdpa_options[] = {
    {OPTION_DIR, "FWD_I"},
    OWN("dt", NULL, "QUERY:KEY:VALUE:DST",
        "data types, or one for all four: f32, bf16 or f16; keys and values may also be s8, u8, "
        "s4, u4, f8_e5m2 or f8_e4m3",
        "f32:f32:f32:f32", FIELD(four_types, dtypes), .after = OPTION_DT_SINGLE),
    OWN("qtag", NULL, "TAG", "the query's layout; acbd has the heads of a token together",
        "abx", FIELD(tag, tags[SDPA_QUERY]), .after = OPTION_WTAG),
    OWN("ktag", NULL, "TAG", "the key's layout; abdc has the elements of a key together",
        "abx", FIELD(tag, tags[SDPA_KEY]), .after = OPTION_WTAG),
    OWN("vtag", NULL, "TAG", "the value's layout",
        "abx", FIELD(tag, tags[SDPA_VALUE]), .after = OPTION_WTAG),
    {OPTION_DTAG, "abx"},
    OWN("strides", NULL, "QUERY:KEY:VALUE:DST",
        "strides in elements, in place of tags, as for a part of a longer cache",
        ":::", FIELD(four_strides, strides), .after = OPTION_STRIDES),
    OWN("mdt", NULL, "TYPE", "the type of a buffer mask: f32, bf16 or f16",
        "f32", FIELD(dtype, mask_dtype), .after = OPTION_STRIDES),
    OWN("mask", NULL, "KIND",
        "none; causal_top_left or causal_bottom_right; buffer, buffer_1d (1x1x1xK) or buffer_2d "
        "(1x1xQxK), which are added to the scores; or select, booleans that keep a score",
        "none", FIELD(choice, mask), OPTION_CHOICES(masks), .after = OPTION_STRIDES),
    OWN("mask-dims", NULL, "DIMS",
        "the shape of --mask=buffer or select, with 1 where it is broadcast, such as Bx1x1xK",
        "BxHxQxK", FIELD(mask_dims, mask_dims), .after = OPTION_STRIDES, .matters = has_mask_dims),
    OWN("scale", NULL, "HOW",
        "library multiplies the scores by 1/sqrt(head size); mul and div take any factor or "
        "divisor; none leaves them",
        "library", FIELD(choice, scale), OPTION_CHOICES(scales), .after = OPTION_STRIDES),
    OWN("scores-dt", NULL, "TYPE", "the type of the scores before the softmax: f32, bf16 or f16",
        "f32", FIELD(dtype, scores_dtype), .after = OPTION_STRIDES),
    OWN("alg", NULL, "ALG",
        "SOFTMAX_INF_AS_ZERO gives 0 for a query that sees no key; SOFTMAX may give anything",
        "SOFTMAX_INF_AS_ZERO", FIELD(choice, softmax), OPTION_CHOICES(softmaxes), .most = 2,
        .after = OPTION_STRIDES),
    OWN("fuse", NULL, "BOOL", "false asks for one op a partition",
        "true", FIELD(choice, fuses), OPTION_BOOLEAN, .after = OPTION_INPLACE),
    OWN("attr-scales", NULL, "TENSOR:MASK[:VALUE][:TYPE[:GROUPS]]+...",
        "the scales of quantised keys and values, such as key:11:f16+value:per_tensor:f16:1x32",
        "", FIELD(kv_entries, scales), .after = OPTION_SCALES),
    OWN("attr-zero-points", NULL, "TENSOR:MASK[:VALUE][:TYPE[:GROUPS]]+...",
        "their zero points, such as key:11:s8+value:common:3",
        "", FIELD(kv_entries, zero_points), .after = OPTION_ZERO_POINTS),
    {OPTION_REDUCTIONS}, {OPTION_POST_OPS}, {OPTION_SCRATCHPAD}, {OPTION_FPMATH},
    {OPTION_ACCUMULATION}, {OPTION_DETERMINISTIC}, {OPTION_DROPOUT}, {OPTION_ROUNDING},
    {OPTION_CREATION_THREADS}, {OPTION_EXECUTION_THREADS},
    {OPTION_NONE},
};
// clang-format on
