#include "log/attributes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "log/assumption.h"
#include "problem/entries.h"
#include "problem/legacy.h"

struct reading {
    const struct translation *work;
    struct problem *problem;
    bool is_old;
    unsigned assumed;
    struct text scales, zero_points, post_ops; // as the options spell them
    bool is_scale;                             // the list that is being read
    int sources;                               // in it so far
};

static void start_entry(struct text *list) {
    text_add(list, list->length ? "+" : "");
}

static void add_mask(struct text *text, const struct translation *work, bool is_weights, int mask) {
    const struct problem *problem = &work->problem;
    const int rank = (int)problem->shapes[0].rank;
    // A convolution's kernels read one scale for each channel of each group, whatever the mask.
    const bool is_per_channel = work->has_channels_first
                                    ? mask == 1 || (mask == 3 && problem->window.groups)
                                    : rank && mask == 1 << (rank - 1);
    if (mask == 0)
        text_add(text, "common");
    else if (is_weights && is_per_channel)
        text_add(text, "per_oc");
    else if (is_weights && rank > 1 && mask == 3 << (rank - 2))
        text_add(text, "per_ocic");
    else
        text_printf(text, "%d", mask);
}

// What may follow a mask. Each is NULL if it is not there.
struct details {
    const char *value, *dtype, *groups;
    const char *policy; // host_scalar, mx or dynamic_fp
};

static bool read_details(char *cursor, bool is_scale, struct details *details,
                         struct error *error) {
    while (cursor) {
        const char *field = text_next_field(&cursor, ':');
        if (strcmp(field, "host_scalar") == 0 || strcmp(field, "dynamic_fp") == 0)
            details->policy = field;
        else if (strcmp(field, "dynamic_mx") == 0)
            details->policy = "mx";
        else if (isalpha((unsigned char)*field) && !details->dtype)
            details->dtype = field;
        else if (isalpha((unsigned char)*field))
            return FAIL(error, "%.40s quantisation is not supported", field);
        else if (strchr(field, 'x'))
            details->groups = field;
        // Version 2 printed scales with six decimals, so a small one is lost.
        else if (*field != '*' && (!is_scale || strtod(field, NULL) != 0))
            details->value = field;
    }
    return true;
}

static const char *assumed_value(const char *tensor, bool is_scale) {
    return !is_scale               ? ASSUMED_ZERO_POINT
           : strstr(tensor, "dst") ? ASSUMED_DESTINATION_SCALE
           : strstr(tensor, "wei") ? ASSUMED_WEIGHTS_SCALE
                                   : ASSUMED_SOURCE_SCALE;
}

// The cursor is at MASK[:VALUE][:TYPE][:GROUPS].
static bool add_quantization(struct reading *reading, const char *tensor, char *cursor,
                             struct error *error) {
    struct text *list = reading->is_scale ? &reading->scales : &reading->zero_points;
    struct details details = {0};
    int64_t mask = 0;
    const char *bits = cursor ? text_next_field(&cursor, ':') : "";
    if ((strcmp(bits, "common") != 0 &&
         !number_parse_integer(bits, 0, (1 << MAX_RANK) - 1, &mask, error)) ||
        !read_details(cursor, reading->is_scale, &details, error))
        return false;
    start_entry(list);
    text_printf(list, "%s:", tensor);
    if (details.policy)
        text_add(list, details.policy);
    else
        add_mask(list, reading->work, strstr(tensor, "wei"), (int)mask);
    if (!mask)
        text_printf(list, ":%s",
                    details.value ? details.value : assumed_value(tensor, reading->is_scale));
    if (details.dtype)
        text_printf(list, ":%s", details.dtype);
    if (details.dtype && details.groups)
        text_printf(list, ":%s", details.groups);
    reading->assumed |= mask || !details.value ? 1U << ASSUMED_VALUES : 0;
    return true;
}

static bool read_quantization(char *entry, void *context, struct error *error) {
    struct reading *reading = context;
    const char *tensor = text_next_field(&entry, ':');
    // Version 1 calls both inputs of a binary op src.
    if (strcmp(tensor, "src") == 0 && reading->sources++)
        tensor = "src1";
    if (strcmp(tensor, "val") == 0)
        tensor = "value";
    return add_quantization(reading, tensor, entry, error);
}

// An output scale's mask counts dst's dimensions, and that of the weights counts their own.
static bool read_output_scale(struct reading *reading, char *value, struct error *error) {
    if (reading->work->has_channels_first && *value == '2')
        *value = '1';
    reading->is_scale = true;
    reading->assumed |= 1U << ASSUMED_OUTPUT_SCALE;
    return add_quantization(reading, legacy_scaled_tensor(reading->problem->op), value, error);
}

// NAME:TYPE:MASK[:TAG[:STRIDES]]. The log leaves out a tag that the application gave if the operand
// is a vector. Every plain tag is the same then, but 'any' could get another kernel.
static void add_binary(struct text *list, char *cursor) {
    const char *name = text_next_field(&cursor, ':');
    const char *separator = strcmp(name, "binary_select") == 0 ? "." : ":";
    const char *dtype = text_next_field(&cursor, ':');
    const char *mask = text_next_field(&cursor, ':');
    const unsigned long bits = mask ? strtoul(mask, NULL, 10) : 0;
    const bool is_any = cursor && strcmp(cursor, "any") == 0;
    text_printf(list, "%s:%s", name, dtype ? dtype : "");
    if (mask && (bits || !is_any))
        text_printf(list, "%s%s", separator, mask);
    if (mask && !cursor && !(bits & (bits - 1)))
        text_printf(list, "%sabx", separator);
    while (cursor && !is_any)
        text_printf(list, "%s%s", separator, text_next_field(&cursor, ':'));
}

static bool read_post_op(char *entry, void *context, UNUSED struct error *error) {
    struct reading *reading = context;
    start_entry(&reading->post_ops);
    if (text_starts_with(entry, "binary_"))
        add_binary(&reading->post_ops, entry);
    else if (legacy_post_op(&reading->post_ops, entry, reading->is_old))
        reading->assumed |= 1U << ASSUMED_POST_OP;
    return true;
}

// gemm_api gives the distance between rows, or between the columns of a transposed matrix.
static bool read_leading_size(struct problem *problem, enum main_tensor tensor, const char *value,
                              struct error *error) {
    const bool is_transposed = problem->tags[tensor].text[0] == 'b';
    problem->tags[tensor] = (struct tag){"any"};
    problem->strides[tensor] = (struct shape){2, {1, 1}};
    return number_parse_integer(value, 1, MAX_ELEMENTS,
                                &problem->strides[tensor].dims[is_transposed], error);
}

// [TAG][:SEED_TYPE:HAS_OFFSET:IS_ON_HOST]. The log leaves out the tag of a vector.
static bool read_dropout(struct reading *reading, char *cursor, struct error *error) {
    const bool has_tag =
        *cursor && !text_starts_with(cursor, "s32") && !text_starts_with(cursor, "s64");
    const char *tag = has_tag ? text_next_field(&cursor, ':') : "abx";
    text_next_field(&cursor, ':');
    const char *offset = cursor ? text_next_field(&cursor, ':') : "0";
    struct text value = {0};
    text_printf(&value, "0.5:0:%s:%s:%s", tag, offset, cursor ? cursor : "0");
    const bool ok = option_apply(OPTION_DROPOUT, value.data, reading->problem, error);
    text_free(&value);
    reading->assumed |= 1U << ASSUMED_DROPOUT;
    return ok;
}

static bool read_attribute(struct reading *reading, const char *name, char *value,
                           struct error *error) {
    static const struct {
        const char *name;
        enum option_id id;
    } plain[] = {
        {"scratchpad", OPTION_SCRATCHPAD},  {"scratchpad-mode", OPTION_SCRATCHPAD},
        {"fpmath", OPTION_FPMATH},          {"acc", OPTION_ACCUMULATION},
        {"acc-mode", OPTION_ACCUMULATION},  {"deterministic", OPTION_DETERMINISTIC},
        {"rounding-mode", OPTION_ROUNDING}, {"precomputed-reductions", OPTION_REDUCTIONS},
    };
    const int row = names_find(NAMES_IN(plain, name), name);
    if (row >= 0)
        return option_apply(plain[row].id, value, reading->problem, error);
    if (text_starts_with(name, "rnn-") &&
        op_takes(reading->problem->op, option_named("scaling", NULL)))
        return true;
    if (strcmp(name, "post-ops") == 0)
        return entries_parse(value, read_post_op, reading, error);
    if (strcmp(name, "dropout") == 0)
        return read_dropout(reading, value, error);
    if (strcmp(name, "oscale") == 0)
        return read_output_scale(reading, value, error);
    if ((strcmp(name, "lda") == 0 || strcmp(name, "ldb") == 0) &&
        strcmp(reading->work->record->fields[FIELD_PRIMITIVE], "gemm_api") == 0)
        return read_leading_size(reading->problem, name[2] == 'a' ? MAIN_SRC : MAIN_WEI, value,
                                 error);
    if (strcmp(name, "scales") != 0 && strcmp(name, "zero-points") != 0)
        return FAIL(error, "it is not supported");
    reading->is_scale = *name == 's';
    reading->sources = 0;
    return entries_parse(value, read_quantization, reading, error);
}

// Before 2.3, a list stood in quotes, with ';' after each post-op and '_' between tensors.
static char *take_quoted(char **cursor) {
    (*cursor)++;
    char *value = text_next_field(cursor, '\'');
    for (char *at = value; *at; at++) {
        const bool is_between_tensors =
            *at == '_' && at > value && (isdigit((unsigned char)at[-1]) || at[-1] == '*') &&
            (text_starts_with(at, "_src") || text_starts_with(at, "_wei:") ||
             text_starts_with(at, "_dst:"));
        if (*at == ';' || is_between_tensors)
            *at = at[1] ? '+' : '\0';
    }
    return value;
}

static char *take_until(char **cursor, const char *separators) {
    char *start = *cursor;
    char *end = start + strcspn(start, separators);
    *cursor = *end ? end + 1 : end;
    *end = '\0';
    return start;
}

static bool read_attributes(struct reading *reading, char *cursor, struct error *error) {
    while (cursor && cursor[strspn(cursor, " ;")]) {
        cursor += strspn(cursor, " ;");
        const bool has_value = cursor[strcspn(cursor, ": ;")] == ':';
        char *name = take_until(&cursor, ": ;");
        char *value = !has_value        ? name + strlen(name)
                      : *cursor == '\'' ? take_quoted(&cursor)
                                        : take_until(&cursor, " ;");
        for (char *at = strchr(name, '_'); at; at = strchr(at, '_'))
            *at = '-';
        name += text_starts_with(name, "attr-") ? strlen("attr-") : 0;
        if (!read_attribute(reading, name, value, error))
            return FAIL_IN(error, "the attribute %.60s", name);
    }
    return true;
}

bool attributes_apply(struct translation *work) {
    struct problem *problem = &work->problem;
    struct error *error = work->error;
    struct reading reading = {work, problem, work->record->is_old};
    char *copy = memory_copy_string(work->record->fields[FIELD_ATTRIBUTES]);
    const bool ok =
        read_attributes(&reading, copy, error) &&
        option_set(problem, "attr-scales", text_string(&reading.scales), error) &&
        option_set(problem, "attr-zero-points", text_string(&reading.zero_points), error) &&
        option_apply(OPTION_POST_OPS, text_string(&reading.post_ops), problem, error);
    work->call->assumed |= reading.assumed;
    text_free(&reading.scales);
    text_free(&reading.zero_points);
    text_free(&reading.post_ops);
    free(copy);
    return ok;
}
