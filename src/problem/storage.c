#include "problem/storage.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "problem/entries.h"
#include "problem/option_types.h"
#include "problem/port.h"

#define DEFAULT_SPARSITY 0.9F

static const char *const encoding_names[] = {"undef", "csr", "coo", "packed", "grouped"};
static const char *const compensation_names[COMPENSATION_COUNT] = {"s8s8_comp", "zp_comp"};

// In f32, which gives the count that benchdnn has.
int64_t encoding_entries(struct encoding encoding, int64_t count) {
    return number_min(count, number_max(1, (int64_t)((float)count * (1 - encoding.sparsity))));
}

static bool parse_encoding(char *rest, struct encoding *encoding, struct error *error) {
    int kind = ENCODING_DENSE;
    float sparsity = DEFAULT_SPARSITY;
    if (*rest &&
        !names_parse(NAMES(encoding_names), "encoding", text_next_field(&rest, '+'), &kind, error))
        return false;
    if (kind && rest && !number_parse_float(rest, &sparsity, error))
        return FAIL_IN(error, "the sparsity");
    if (sparsity < 0 || sparsity > 1)
        return FAIL(error, "the sparsity is %s, but must be from 0 to 1", rest);
    *encoding = (struct encoding){(enum encoding_kind)kind, kind && sparsity > 0 ? sparsity : 0};
    return true;
}

static bool parse_encodings(const struct option *option, const char *text, void *field,
                            struct error *error) {
    struct encoding *encodings = memset(field, 0, MAIN_COUNT * sizeof *encodings);
    if (!*text)
        return true;
    char *copy = memory_copy_string(text);
    char *rest = copy;
    bool ok = true;
    int count = 0;
    while (ok && rest && count < MAIN_COUNT)
        ok = parse_encoding(text_next_field(&rest, ':'), &encodings[count++], error);
    ok = ok &&
         ((count == MAIN_COUNT && !rest) ||
          FAIL(error,
               "the form is %s, where a part may be empty, as in csr+0.9::", option->value_name));
    free(copy);
    return ok;
}

static void print_encodings(UNUSED const struct option *option, const void *field,
                            struct text *text) {
    const struct encoding *encodings = field;
    if (!encodings[MAIN_SRC].kind && !encodings[MAIN_WEI].kind && !encodings[MAIN_DST].kind)
        return;
    for (int i = 0; i < MAIN_COUNT; i++) {
        text_add(text, i ? ":" : "");
        if (!encodings[i].kind)
            continue;
        text_printf(text, "%s+", encoding_names[encodings[i].kind]);
        number_print_float(text, encodings[i].sparsity);
    }
}

const char *compensation_name(enum compensation_kind kind) {
    return compensation_names[kind];
}

static bool parse_compensation(char *rest, void *target, struct error *error) {
    struct compensation *compensations = target;
    int kind = 0;
    int64_t mask = 0;
    if (!names_parse(NAMES(compensation_names), "flag", text_next_field(&rest, ':'), &kind, error))
        return false;
    if (!rest)
        return FAIL(error, "a mask must follow, as in %s:1", compensation_names[kind]);
    if (!number_parse_integer(rest, 0, (1 << MAX_RANK) - 1, &mask, error))
        return FAIL_IN(error, "the mask");
    compensations[kind] = (struct compensation){true, (int)mask};
    return true;
}

static bool parse_compensations(UNUSED const struct option *option, const char *text, void *field,
                                struct error *error) {
    memset(field, 0, COMPENSATION_COUNT * sizeof(struct compensation));
    return entries_parse(text, parse_compensation, field, error);
}

static void print_compensations(UNUSED const struct option *option, const void *field,
                                struct text *text) {
    const struct compensation *compensations = field;
    for (int i = 0, printed = 0; i < COMPENSATION_COUNT; i++) {
        if (compensations[i].is_present)
            text_printf(text, "%s%s:%d", printed++ ? "+" : "", compensation_names[i],
                        compensations[i].mask);
    }
}

const struct option_type option_encodings = {parse_encodings, print_encodings};
const struct option_type option_compensations = {parse_compensations, print_compensations};
