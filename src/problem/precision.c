#include "problem/precision.h"

#include <stdlib.h>
#include <string.h>

#include "problem/op.h"

const char *const precision_names[PRECISION_COUNT] = {"none", "f32",   "bf16", "f16",
                                                      "w8a8", "w8a16", "w4a16"};

static const struct scheme {
    enum dtype src, weights;
    const char *types; // those that a case may state in their place
} schemes[PRECISION_COUNT] = {
    [PRECISION_F32] = {DTYPE_F32, DTYPE_F32, "f32 inputs"},
    [PRECISION_BF16] = {DTYPE_BF16, DTYPE_BF16, "bf16 inputs"},
    [PRECISION_F16] = {DTYPE_F16, DTYPE_F16, "f16 inputs"},
    [PRECISION_W8A8] = {DTYPE_U8, DTYPE_S8, "a u8 or s8 src, and s8 or u8 weights"},
    [PRECISION_W8A16] = {DTYPE_BF16, DTYPE_S8, "a bf16 or f16 src, and s8 or u8 weights"},
    [PRECISION_W4A16] = {DTYPE_BF16, DTYPE_U4, "a bf16 or f16 src, and u4 or s4 weights"},
};

// The options by which ops state their tensors' types. An op's first one starts with that of src.
static const char *const type_options[] = {"dt", "sdt", "cfg", "ddt"};

enum { LARGEST_GROUP = 128, SMALLEST_GROUP = 32 };

static const struct scheme *scheme_of(const struct problem *problem) {
    return &schemes[problem->settings.precision];
}

static bool quantizes(const struct scheme *scheme) {
    return dtype_is_integer(scheme->weights);
}

static bool needs_scale(enum dtype dtype) {
    return dtype != DTYPE_UNDEF && dtype_info(dtype)->bits <= 8;
}

static bool is_unsigned(enum dtype dtype) {
    return dtype == DTYPE_U8 || dtype == DTYPE_U4;
}

static bool has_width_of(enum dtype dtype, enum dtype model) {
    return dtype_info(dtype)->bits == dtype_info(model)->bits &&
           dtype_is_integer(dtype) == dtype_is_integer(model);
}

static bool has_quantized_types(const struct problem *problem) {
    const struct scheme *scheme = scheme_of(problem);
    return has_width_of(problem->dtypes[MAIN_SRC], scheme->src) &&
           has_width_of(problem->dtypes[MAIN_WEI], scheme->weights);
}

static enum option_id own_option(const struct problem *problem, const char *name) {
    const enum option_id id = option_named(name, problem->op);
    return id && op_takes(problem->op, id) ? id : OPTION_NONE;
}

static void reset(struct problem *problem, const char *name, const bool kept[MAX_OPTIONS]) {
    const enum option_id id = own_option(problem, name);
    if (id && !kept[option_family(id)])
        option_apply(id, "", problem, &(struct error){""});
}

// Puts `type` in each place of the option's value. Returns whether one of them had a scaled type.
static bool retype(struct problem *problem, enum option_id id, enum dtype type) {
    struct text old = {0};
    struct text value = {0};
    bool was_scaled = false;
    option_print(&old, id, problem);
    text_add(&old, "");
    // A graph's types are a free text, which is empty by default.
    const bool is_one_word = problem_is_graph(problem);
    const bool stays = is_one_word && !old.length && !problem->file[0] && type == DTYPE_F32;
    for (char *cursor = stays ? NULL : old.data; cursor;) {
        enum dtype dtype = DTYPE_UNDEF;
        const char *word = text_next_field(&cursor, is_one_word ? '\0' : ':');
        const bool is_type = dtype_parse(word, &dtype, &(struct error){""});
        was_scaled = was_scaled || (is_type ? needs_scale(dtype) : strchr(word, '8') != NULL);
        text_printf(&value, "%s%s", value.length ? ":" : "",
                    is_type && dtype == DTYPE_UNDEF ? word : dtype_name(type));
    }
    option_apply(id, text_string(&value), problem, &(struct error){""});
    text_free(&old);
    text_free(&value);
    return was_scaled;
}

// What a post-op reads is mostly another op's result, and so follows dst.
static void retype_post_ops(struct problem *problem, enum dtype old_dst, enum dtype dst) {
    for (int i = 0; i < problem->post_ops.count; i++) {
        struct post_op *post_op = &problem->post_ops.at[i];
        if (post_op->algorithm == ALG_SUM && dst != old_dst) {
            post_op->dtype = DTYPE_UNDEF;
            post_op->zero_point = 0;
        } else if (post_op->algorithm == ALG_DEPTHWISE ||
                   (algorithm_is_binary(post_op->algorithm) &&
                    (post_op->dtype == old_dst ||
                     (dst == DTYPE_F32 && !dtype_is_integer(post_op->dtype))))) {
            post_op->dtype = dst;
        }
    }
}

// A blocked layout was made for one type's kernel.
static void release_layout(struct problem *problem, const char *name, enum main_tensor tensor,
                           const bool kept[MAX_OPTIONS]) {
    if (problem->op->quantizable && strpbrk(problem->tags[tensor].text, "0123456789"))
        reset(problem, name, kept);
}

static void drop_quantization(struct problem *problem, const bool kept[MAX_OPTIONS]) {
    static const char *const names[] = {"attr-scales", "attr-zero-points",
                                        "attr-precomputed-reductions", "attr-acc-mode", "oflag"};
    for (int i = 0; i < COUNT_OF(names); i++)
        reset(problem, names[i], kept);
}

static bool has_float_mask(const struct problem *problem) {
    struct signature signature = {0};
    op_declare(problem, &signature, &(struct error){""});
    const struct argument *mask = signature_get(&signature, "mask", 0);
    const bool has_one = mask && !dtype_is_integer(mask->dtype);
    signature_free(&signature);
    return has_one;
}

// The scales of a case in floating point are a part of what it computes, and stay.
static void set_float_type(struct problem *problem, enum dtype type, const bool kept[MAX_OPTIONS]) {
    const enum dtype old_weights = problem->dtypes[MAIN_WEI];
    const enum dtype old_dst = problem->dtypes[MAIN_DST];
    bool was_scaled = false;
    for (int i = 0; i < COUNT_OF(type_options); i++) {
        const enum option_id id = own_option(problem, type_options[i]);
        if (id && !kept[option_family(id)])
            was_scaled = retype(problem, id, type) || was_scaled;
    }
    if (problem->bias_dtype && !kept[OPTION_BIAS_DT])
        problem->bias_dtype = type;
    const enum option_id mask_type = own_option(problem, "mdt");
    if (mask_type && !kept[option_family(mask_type)] && has_float_mask(problem))
        retype(problem, mask_type, type);
    if (was_scaled)
        drop_quantization(problem, kept);
    if (problem->dtypes[MAIN_WEI] != old_weights)
        release_layout(problem, "wtag", MAIN_WEI, kept);
    if (!kept[OPTION_POST_OPS] && old_dst)
        retype_post_ops(problem, old_dst, problem->dtypes[MAIN_DST]);
    reset(problem, "attr-fpmath", kept);
}

// Activations stay in the type that the case's neighbours in a model use, as far as they can.
static void set_quantized_types(struct problem *problem, const bool kept[MAX_OPTIONS]) {
    const struct scheme *scheme = scheme_of(problem);
    enum dtype *types = problem->dtypes;
    const enum dtype old_dst = types[MAIN_DST];
    if (has_quantized_types(problem) && old_dst != DTYPE_S32)
        return;
    if (dtype_is_integer(scheme->src)) {
        types[MAIN_SRC] =
            problem->op->quantizable(problem) & QUANTIZES_WITH_ZERO_POINTS ? DTYPE_U8 : DTYPE_S8;
        types[MAIN_DST] = old_dst == DTYPE_BF16 || old_dst == DTYPE_F16 ? old_dst : DTYPE_F32;
    } else {
        types[MAIN_SRC] = types[MAIN_DST] = types[MAIN_SRC] == DTYPE_F16 ? DTYPE_F16 : scheme->src;
    }
    types[MAIN_WEI] = scheme->weights;
    if (!kept[OPTION_POST_OPS])
        retype_post_ops(problem, old_dst, types[MAIN_DST]);
    release_layout(problem, "stag", MAIN_SRC, kept);
    release_layout(problem, "wtag", MAIN_WEI, kept);
    release_layout(problem, "dtag", MAIN_DST, kept);
}

// 4-bit weights have a scale for each group of a sum's terms, if a usual size divides their number.
static struct quantization_entry weight_scales(const struct problem *problem) {
    if (dtype_info(problem->dtypes[MAIN_WEI])->bits == 8)
        return (struct quantization_entry){{POLICY_PER_OC}, DTYPE_F32};
    const enum dtype type = problem->dtypes[MAIN_SRC];
    const int64_t terms = problem->op->summation(problem).length;
    for (int64_t group = LARGEST_GROUP; group >= SMALLEST_GROUP && terms; group /= 2) {
        if (terms % group == 0)
            return (struct quantization_entry){{POLICY_PER_OCIC}, type, .groups = {group, 1}};
    }
    return (struct quantization_entry){{POLICY_PER_OC}, type};
}

// The stated values are for test data, and any but 1 and 0 would do.
static void set_scales(struct problem *problem) {
    struct quantization_entry *scales = problem->scales.of;
    memset(&problem->scales, 0, sizeof problem->scales);
    scales[QUANTIZED_WEI] = weight_scales(problem);
    if (needs_scale(problem->dtypes[MAIN_SRC]))
        scales[QUANTIZED_SRC] = (struct quantization_entry){{POLICY_COMMON}, DTYPE_F32, 0.25};
    if (needs_scale(problem->dtypes[MAIN_DST]))
        scales[QUANTIZED_DST] = (struct quantization_entry){{POLICY_COMMON}, DTYPE_F32, 0.5};
}

// An unsigned tensor has a zero point for each of its scales.
static void set_zero_points(struct problem *problem) {
    static const enum quantized tensors[MAIN_COUNT] = {QUANTIZED_SRC, QUANTIZED_WEI, QUANTIZED_DST};
    for (int i = 0; i < MAIN_COUNT; i++) {
        struct quantization_entry entry = problem->scales.of[tensors[i]];
        if (!is_unsigned(problem->dtypes[i]) || !entry.mask.policy)
            continue;
        const bool is_single = mask_is_single(entry.mask);
        entry.dtype = is_single || i != MAIN_WEI ? DTYPE_S32 : DTYPE_U8;
        entry.value = is_single ? (dtype_info(problem->dtypes[i])->highest + 1) / 2 : 0;
        problem->zero_points.of[tensors[i]] = entry;
    }
}

static void quantize(struct problem *problem, const bool kept[MAX_OPTIONS]) {
    if (!kept[OPTION_DT])
        set_quantized_types(problem, kept);
    if (problem->bias_dtype && !kept[OPTION_BIAS_DT])
        problem->bias_dtype = DTYPE_F32;
    drop_quantization(problem, kept);
    if (!kept[OPTION_SCALES])
        set_scales(problem);
    if (!kept[OPTION_ZERO_POINTS] && problem->op->quantizable(problem) & QUANTIZES_WITH_ZERO_POINTS)
        set_zero_points(problem);
    const enum dtype src = problem->dtypes[MAIN_SRC];
    if (!kept[OPTION_FPMATH])
        problem->fpmath = dtype_is_integer(src)
                              ? (struct fpmath){FPMATH_STRICT}
                              : (struct fpmath){src == DTYPE_F16 ? FPMATH_F16 : FPMATH_BF16, true};
}

static const char *quantization_obstacle(const struct problem *problem) {
    if (!problem->op->quantizable)
        return "it quantises only the weights of matrix products and convolutions";
    const unsigned ways = problem->op->quantizable(problem);
    if (!problem_is_forward(problem))
        return "a backward pass is not quantised";
    if (!ways)
        return "the second operand has a batch, so it is taken for an activation, not for weights";
    if (!dtype_is_integer(scheme_of(problem)->src) && !(ways & QUANTIZES_WEIGHTS_ALONE))
        return "only a matmul takes integer weights with a floating-point src";
    if (problem_is_sparse(problem))
        return "a sparse tensor is not quantised";
    return post_ops_find(&problem->post_ops, ALG_DEPTHWISE) >= 0
               ? "it has no scales for a dw post-op"
               : NULL;
}

// A graph's nodes may rule out other types, as those that dequantise do.
static bool graph_takes_type(const struct problem *problem) {
    struct problem *changed = memory_new(1, sizeof *changed);
    *changed = *problem;
    set_float_type(changed, scheme_of(problem)->src, (const bool[MAX_OPTIONS]){0});
    const bool is_valid = op_is_valid(changed, &(struct error){""});
    free(changed);
    return is_valid || !op_is_valid(problem, &(struct error){""});
}

const char *precision_obstacle(const struct problem *problem) {
    if (!problem->op->syntax)
        return "dnnprobe does not have this driver";
    if (quantizes(scheme_of(problem)))
        return quantization_obstacle(problem);
    if (problem->op->converts && problem->dtypes[MAIN_SRC] != problem->dtypes[MAIN_DST])
        return "it converts between two types";
    return problem_is_graph(problem) && !graph_takes_type(problem) ? "its ops fix its types" : NULL;
}

// Types that are kept must be of the precision, or else its name would mislead.
static bool check_kept_types(const struct problem *problem, const bool kept[MAX_OPTIONS],
                             struct error *error) {
    const struct scheme *scheme = scheme_of(problem);
    enum option_id id = OPTION_NONE;
    for (int i = 0; !id && i < COUNT_OF(type_options); i++)
        id = own_option(problem, type_options[i]);
    if (!id || !kept[option_family(id)])
        return true;
    struct text types = {0};
    option_print(&types, id, problem);
    const bool agrees =
        quantizes(scheme)
            ? has_quantized_types(problem)
            : text_starts_with(text_string(&types), dtype_name(scheme->src)) &&
                  (!problem->op->quantizable || problem->dtypes[MAIN_WEI] == scheme->weights);
    if (!agrees)
        error_set(error, "--%s=%.100s contradicts --precision=%s, which has %s; drop one of them",
                  option_get(id)->name, text_string(&types),
                  precision_names[problem->settings.precision], scheme->types);
    text_free(&types);
    return agrees;
}

bool precision_apply(struct problem *problem, const bool kept[MAX_OPTIONS], struct error *error) {
    if (precision_obstacle(problem))
        return true;
    if (!check_kept_types(problem, kept, error))
        return false;
    if (quantizes(scheme_of(problem)))
        quantize(problem, kept);
    else
        set_float_type(problem, scheme_of(problem)->src, kept);
    return true;
}

bool precision_undo(struct problem *problem) {
    problem->settings.precision = PRECISION_F32;
    const bool fits = !precision_obstacle(problem);
    if (fits)
        set_float_type(problem, DTYPE_F32, (const bool[MAX_OPTIONS]){0});
    problem->settings.precision = PRECISION_NONE;
    return fits;
}
