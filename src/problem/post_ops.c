#include "problem/post_ops.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "problem/entries.h"

static bool parse_dtype(const char *text, enum dtype *dtype, struct error *error) {
    return dtype_parse(text, dtype, error) &&
           (*dtype != DTYPE_UNDEF || FAIL(error, "undef is not a type that data can have"));
}

// Each of these takes the fields after the name, and leaves *rest at those it has no use for.

static bool parse_sum(char **rest, struct post_op *sum, struct error *error) {
    int64_t zero_point = 0;
    if (*rest && !number_parse_float(text_next_field(rest, ':'), &sum->scale, error))
        return FAIL_IN(error, "the scale of sum");
    if (isinf(sum->scale))
        return FAIL(error, "the scale of sum must be finite");
    if (*rest &&
        !number_parse_integer(text_next_field(rest, ':'), INT32_MIN, INT32_MAX, &zero_point, error))
        return FAIL_IN(error, "the zero point of sum");
    sum->zero_point = (int32_t)zero_point;
    return !*rest || parse_dtype(text_next_field(rest, ':'), &sum->dtype, error);
}

static bool parse_eltwise(char **rest, struct post_op *eltwise, struct error *error) {
    static const char *const names[] = {"alpha", "beta", "the scale"};
    float *const fields[] = {&eltwise->alpha, &eltwise->beta, &eltwise->scale};
    for (int i = 0; i < 3 && *rest; i++) {
        if (!number_parse_float(text_next_field(rest, ':'), fields[i], error))
            return FAIL_IN(error, "%s of %s", names[i], algorithm_name(eltwise->algorithm));
    }
    return true;
}

// A grouped operand lies as dst does. That is for --grouped, whose cases are skipped.
static bool parse_operand_tag(const char *text, struct tag *tag, struct error *error) {
    return strcmp(text, "grouped") == 0 ? text_copy(tag->text, TAG_SIZE, text)
                                        : tag_parse(text, tag, error);
}

static bool parse_operand(char **rest, char separator, struct post_op *binary,
                          struct error *error) {
    binary->tag = (struct tag){"any"};
    if (!*rest)
        return FAIL(error, "%s needs its operand's data type, as in %s:f32",
                    algorithm_name(binary->algorithm), algorithm_name(binary->algorithm));
    return parse_dtype(text_next_field(rest, separator), &binary->dtype, error) &&
           (!*rest || mask_parse(text_next_field(rest, separator), &binary->mask, error)) &&
           (!*rest || parse_operand_tag(text_next_field(rest, separator), &binary->tag, error)) &&
           (!*rest || shape_parse(text_next_field(rest, separator), &binary->strides, error));
}

// select:DT[.MASK[.TAG]][:MASK[.TAG]]. The condition always has dst's shape, and the layout that
// the library likes. As in benchdnn, a number or a tag for it has no effect.
static bool parse_select(char **rest, struct post_op *select, struct error *error) {
    char *operand = text_next_field(rest, ':');
    if (!parse_operand(&operand, '.', select, error))
        return false;
    if (operand)
        return FAIL(error, "'%s' is one field too many", operand);
    struct mask condition = {0};
    char *fields = text_next_field(rest, ':');
    if ((fields && !mask_parse(text_next_field(&fields, '.'), &condition, error)) ||
        (fields && !tag_parse(fields, &(struct tag){""}, error)))
        return FAIL_IN(error, "the condition of select");
    return condition.policy == POLICY_BITS || mask_is_single(condition) ||
           FAIL(error, "the condition of select always has dst's shape, so it takes no mask policy "
                       "but common");
}

static bool parse_depthwise(char **rest, struct post_op *depthwise, struct error *error) {
    char *sizes = text_next_field(rest, ':');
    const char *kernel = sizes && *sizes == 'k' ? text_next_field(&sizes, 's') + 1 : NULL;
    const char *stride = text_next_field(&sizes, 'p');
    if (!kernel || !sizes)
        return FAIL(error, "dw needs its kernel, stride and padding, as in dw:k3s1p1");
    depthwise->dtype = DTYPE_F32;
    return number_parse_integer(kernel, 1, INT32_MAX, &depthwise->kernel, error) &&
           number_parse_integer(stride, 1, INT32_MAX, &depthwise->stride, error) &&
           number_parse_integer(sizes, 0, INT32_MAX, &depthwise->padding, error) &&
           (!*rest || parse_dtype(text_next_field(rest, ':'), &depthwise->dtype, error));
}

static bool parse_fields(char **rest, struct post_op *post_op, struct error *error) {
    switch (post_op->algorithm) {
    case ALG_SUM: return parse_sum(rest, post_op, error);
    case ALG_PRELU: return !*rest || mask_parse(text_next_field(rest, ':'), &post_op->mask, error);
    case ALG_SELECT: return parse_select(rest, post_op, error);
    case ALG_DEPTHWISE: return parse_depthwise(rest, post_op, error);
    default:
        return algorithm_is_eltwise(post_op->algorithm) ? parse_eltwise(rest, post_op, error)
                                                        : parse_operand(rest, ':', post_op, error);
    }
}

static bool parse_entry(char *text, void *target, struct error *error) {
    struct post_ops *post_ops = target;
    if (post_ops->count == MAX_POST_OPS)
        return FAIL(error, "oneDNN takes at most %d post-ops", MAX_POST_OPS);
    struct post_op *post_op = &post_ops->at[post_ops->count++];
    post_op->scale = 1;
    if (!algorithm_parse("post-op", text_next_field(&text, ':'), &post_op->algorithm, error) ||
        !parse_fields(&text, post_op, error))
        return false;
    return !text || FAIL(error, "'%s' is one field too many for %s", text,
                         algorithm_name(post_op->algorithm));
}

bool post_ops_parse(const char *text, struct post_ops *post_ops, struct error *error) {
    memset(post_ops, 0, sizeof *post_ops);
    return entries_parse(text, parse_entry, post_ops, error);
}

static void print_float_field(struct text *text, float value) {
    text_add(text, ":");
    number_print_float(text, value);
}

static void print_operand(struct text *text, const struct post_op *post_op) {
    const char *separator = post_op->algorithm == ALG_SELECT ? "." : ":";
    const bool is_binary = post_op->algorithm != ALG_PRELU;
    if (is_binary)
        text_printf(text, ":%s", dtype_name(post_op->dtype));
    if (post_op->mask.policy != POLICY_NONE) {
        text_add(text, separator);
        mask_print(text, post_op->mask);
    }
    if (is_binary && (!tag_is_any(&post_op->tag) || post_op->strides.rank))
        text_printf(text, "%s%s", separator, post_op->tag.text);
    if (post_op->strides.rank)
        text_printf(text, "%s%s", separator, shape_text(&post_op->strides).text);
}

static void print_one(struct text *text, const struct post_op *post_op) {
    text_add(text, algorithm_name(post_op->algorithm));
    if (post_op->algorithm == ALG_SUM) {
        const bool has_dtype = post_op->dtype != DTYPE_UNDEF;
        if (has_dtype || post_op->zero_point || post_op->scale != 1)
            print_float_field(text, post_op->scale);
        if (has_dtype || post_op->zero_point)
            text_printf(text, ":%" PRId32, post_op->zero_point);
        if (has_dtype)
            text_printf(text, ":%s", dtype_name(post_op->dtype));
    } else if (post_op->algorithm == ALG_DEPTHWISE) {
        text_printf(text, ":k%" PRId64 "s%" PRId64 "p%" PRId64, post_op->kernel, post_op->stride,
                    post_op->padding);
        if (post_op->dtype != DTYPE_F32)
            text_printf(text, ":%s", dtype_name(post_op->dtype));
    } else if (algorithm_is_eltwise(post_op->algorithm)) {
        if (post_op->alpha != 0 || post_op->beta != 0)
            print_float_field(text, post_op->alpha);
        if (post_op->beta != 0)
            print_float_field(text, post_op->beta);
    } else {
        print_operand(text, post_op);
    }
}

void post_ops_print(struct text *text, const struct post_ops *post_ops) {
    for (int i = 0; i < post_ops->count; i++) {
        if (i)
            text_add(text, "+");
        print_one(text, &post_ops->at[i]);
    }
}

int post_ops_find(const struct post_ops *post_ops, enum algorithm algorithm) {
    for (int i = 0; i < post_ops->count; i++) {
        if (post_ops->at[i].algorithm == algorithm)
            return i;
    }
    return -1;
}

void post_ops_remove(struct post_ops *post_ops, int64_t index) {
    memmove(&post_ops->at[index], &post_ops->at[index + 1],
            (size_t)(--post_ops->count - index) * sizeof *post_ops->at);
    post_ops->at[post_ops->count] = (struct post_op){0};
}
