#include "problem/quantization.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/names.h"
#include "base/number.h"
#include "problem/entries.h"
#include "tensor/shape.h"

static const char *const tensor_names[QUANTIZED_COUNT] = {
    "src", "src1", "dst", "wei", "attr_post_op_dw_dst", "attr_post_op_dw_wei",
};

const char *quantization_tensor_name(enum quantized tensor) {
    return tensor_names[tensor];
}

static bool parse_value(const char *text, bool is_scale, double *value, struct error *error) {
    if (!is_scale) {
        // Read as f64, so that 3.0 is accepted and every s32 is exact.
        float rough = 0;
        if (!number_parse_float(text, &rough, error))
            return FAIL_IN(error, "the zero point");
        *value = strtod(text, NULL) + 0.0;
        return *value == floor(*value) ||
               FAIL(error, "the zero point %s is not a whole number", text);
    }
    float scale = 0;
    if (!number_parse_float(text, &scale, error))
        return FAIL_IN(error, "the scale");
    if (scale < 0 || isinf(scale))
        return FAIL(error, "the scale %s must be finite and not negative", text);
    *value = (double)scale;
    return true;
}

static bool parse_type(const char *text, bool is_scale, struct quantization_entry *entry,
                       struct error *error) {
    if (!mask_is_single(entry->mask) && (isdigit((unsigned char)*text) || *text == '-'))
        return FAIL(error,
                    "only 'common' takes a value, so drop ':%s'; the values for other "
                    "masks are generated",
                    text);
    if (!dtype_parse(text, &entry->dtype, error))
        return false;
    if (entry->dtype == DTYPE_UNDEF || dtype_is_integer(entry->dtype) == is_scale)
        return FAIL(error, "%s, not %s",
                    is_scale ? "a scale has a floating-point type"
                             : "a zero point has an integer type",
                    text);
    return true;
}

static bool parse_groups(const char *text, struct quantization_entry *entry, struct error *error) {
    struct shape groups;
    if (!shape_parse(text, &groups, error))
        return FAIL_IN(error, "the groups");
    if (groups.rank != 2 || groups.dims[0] == 0 || groups.dims[1] == 0)
        return FAIL(error, "groups are two sizes above zero, such as 32x1, not '%s'", text);
    memcpy(entry->groups, groups.dims, sizeof entry->groups);
    return true;
}

// The entry of the tensor with this name, which must still be empty; or NULL.
static struct quantization_entry *new_entry(const char *name, struct quantization *set,
                                            struct error *error) {
    int tensor = QUANTIZED_SRC;
    if (strcasecmp(name, "src0") != 0 &&
        !names_parse(NAMES(tensor_names), "tensor", name, &tensor, error))
        return NULL;
    if (!quantization_has(set, (enum quantized)tensor))
        return &set->of[tensor];
    error_set(error, "%s is given twice", tensor_names[tensor]);
    return NULL;
}

static bool parse_entry(char *text, bool is_scale, struct quantization *set, struct error *error) {
    const char *name = text_next_field(&text, ':');
    struct quantization_entry *entry = new_entry(name, set, error);
    if (!entry)
        return false;
    if (!text)
        return FAIL(error, "a mask policy must follow, as in %s:common:2 or %s:per_oc", name, name);
    if (!mask_parse(text_next_field(&text, ':'), &entry->mask, error))
        return false;

    entry->dtype = is_scale ? DTYPE_F32 : DTYPE_S32;
    entry->value = is_scale && mask_is_single(entry->mask) ? 1 : 0;
    if (text && mask_is_single(entry->mask) &&
        !parse_value(text_next_field(&text, ':'), is_scale, &entry->value, error))
        return false;
    if (text && !parse_type(text_next_field(&text, ':'), is_scale, entry, error))
        return false;
    if (text && !parse_groups(text_next_field(&text, ':'), entry, error))
        return false;
    if (text)
        return FAIL(error, "'%s' is one field too many", text);

    const struct dtype_info *info = dtype_info(entry->dtype);
    if (entry->value > info->highest || (!is_scale && entry->value < info->lowest))
        return FAIL(error, "%.10g does not fit in %s", entry->value, info->name);
    return true;
}

static bool parse_scale(char *text, void *set, struct error *error) {
    return parse_entry(text, true, set, error);
}

static bool parse_zero_point(char *text, void *set, struct error *error) {
    return parse_entry(text, false, set, error);
}

static bool parse_reduction(char *text, void *set, struct error *error) {
    const char *name = text_next_field(&text, ':');
    struct quantization_entry *entry = new_entry(name, set, error);
    if (!entry)
        return false;
    if (!text)
        return FAIL(error, "a mask must follow, as in %s:per_tensor:s32:1x128", name);
    entry->dtype = DTYPE_S32;
    if (!mask_parse(text_next_field(&text, ':'), &entry->mask, error))
        return false;
    if (entry->mask.policy != POLICY_BITS && entry->mask.policy != POLICY_PER_TENSOR)
        return FAIL(error, "the mask of a reduction is per_tensor or a number");
    if (text && !dtype_parse(text_next_field(&text, ':'), &entry->dtype, error))
        return false;
    if (!dtype_is_integer(entry->dtype))
        return FAIL(error, "a reduction has an integer type, not %s", dtype_name(entry->dtype));
    if (text && !parse_groups(text_next_field(&text, ':'), entry, error))
        return false;
    return !text || FAIL(error, "'%s' is one field too many", text);
}

bool quantization_parse_reductions(const char *text, struct quantization *reductions,
                                   struct error *error) {
    memset(reductions, 0, sizeof *reductions);
    return entries_parse(text, parse_reduction, reductions, error);
}

bool quantization_parse_scales(const char *text, struct quantization *scales, struct error *error) {
    memset(scales, 0, sizeof *scales);
    return entries_parse(text, parse_scale, scales, error);
}

bool quantization_parse_zero_points(const char *text, struct quantization *zero_points,
                                    struct error *error) {
    memset(zero_points, 0, sizeof *zero_points);
    return entries_parse(text, parse_zero_point, zero_points, error);
}

static void print(struct text *text, const struct quantization *set, bool is_scale,
                  bool has_values) {
    const char *separator = "";
    for (int tensor = 0; tensor < QUANTIZED_COUNT; tensor++) {
        const struct quantization_entry *entry = &set->of[tensor];
        if (entry->mask.policy == POLICY_NONE)
            continue;
        text_printf(text, "%s%s:", separator, tensor_names[tensor]);
        separator = "+";
        mask_print(text, entry->mask);
        if (has_values && mask_is_single(entry->mask)) {
            text_add(text, ":");
            if (is_scale)
                number_print_float(text, (float)entry->value);
            else
                text_printf(text, "%.0f", entry->value);
        }
        if (entry->groups[0] || entry->dtype != (is_scale ? DTYPE_F32 : DTYPE_S32))
            text_printf(text, ":%s", dtype_name(entry->dtype));
        if (entry->groups[0])
            text_printf(text, ":%" PRId64 "x%" PRId64, entry->groups[0], entry->groups[1]);
    }
}

void quantization_print_scales(struct text *text, const struct quantization *scales) {
    print(text, scales, true, true);
}

void quantization_print_zero_points(struct text *text, const struct quantization *zero_points) {
    print(text, zero_points, false, true);
}

void quantization_print_reductions(struct text *text, const struct quantization *reductions) {
    print(text, reductions, false, false);
}

bool quantization_is_empty(const struct quantization *set) {
    for (int tensor = 0; tensor < QUANTIZED_COUNT; tensor++) {
        if (quantization_has(set, (enum quantized)tensor))
            return false;
    }
    return true;
}
