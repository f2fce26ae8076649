#include "fuzz/claimed_values.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "fuzz/draw.h"
#include "problem/description.h"
#include "problem/op.h"

#define WILDCARDS "*?["

enum { SAMPLED_CASES = 600, MOST_VALUES = 400 };

struct gathering {
    const struct op *op;
    const struct claims *claims;
    struct claimed_values *values;
    struct problem sample, scratch;
};

bool claimed_values_have_parts(enum option_id id) {
    return text_ends_with(option_get(id)->value_name, "+...");
}

bool claimed_values_cover(const struct claims *claims, enum option_id id, const char *value) {
    struct text spelled = {0};
    struct words missing = {0};
    text_add(&spelled, "");
    description_spell_part(&spelled, option_get(id)->name, value);
    struct feature feature = {option_get(id)->name, spelled.data, FEATURE_CLAIMED};
    claims_list_missing(claims, &(struct description){.feature_count = 1, .features = &feature},
                        &missing);
    const bool is_covered = !missing.count;
    words_free(&missing);
    text_free(&spelled);
    return is_covered;
}

static void offer(struct gathering *work, enum option_id id, const char *value) {
    struct words *values = &work->values->of[id];
    if (*value && values->count < MOST_VALUES && !words_contain(values, value) &&
        claimed_values_cover(work->claims, id, value) &&
        option_apply(id, value, &work->scratch, &(struct error){""}))
        words_add(values, value, 0);
}

// Offers the pattern with the value's fields in place of those that have wildcards, so that
// u8:s8:* and f32:f32:bf16 give u8:s8:bf16.
static void offer_cross(struct gathering *work, enum option_id id, const char *pattern,
                        const char *value) {
    struct text cross = {0};
    for (bool has_more = true; has_more;) {
        const size_t length = strcspn(pattern, ":");
        const size_t given = strcspn(value, ":");
        const bool is_wild = strcspn(pattern, WILDCARDS) < length;
        text_add_bytes(&cross, is_wild ? value : pattern, is_wild ? given : length);
        has_more = pattern[length];
        text_add(&cross, has_more ? ":" : "");
        pattern += length + has_more;
        value += given + (value[given] != '\0');
    }
    offer(work, id, text_string(&cross));
    text_free(&cross);
}

// A claim leaves out the value of a common scale or zero point, which a case must have.
static void offer_with_numbers(struct gathering *work, enum option_id id, const char *claimed) {
    static const char *const numbers[][3] = {{"0.25", "0.37", "1.7"}, {"1", "3", "7"}};
    const char *colon = strchr(claimed, ':');
    const int length = (int)(colon ? (size_t)(colon + 1 - claimed) + strcspn(colon + 1, ":") : 0);
    if ((id != OPTION_SCALES && id != OPTION_ZERO_POINTS) ||
        !(strstr(claimed, ":common") || strstr(claimed, ":host_scalar"))) {
        offer(work, id, claimed);
        return;
    }
    for (int i = 0; i < COUNT_OF(numbers[0]); i++) {
        char value[256];
        text_format(value, sizeof value, "%.*s:%s%s", length, claimed,
                    numbers[id == OPTION_ZERO_POINTS][i], claimed + length);
        offer(work, id, value);
    }
}

static void take_from_claim(struct gathering *work, enum option_id id, const struct claim *claim) {
    const struct names choices = option_get(id)->choices;
    for (int i = 0; i < claim->values.count; i++) {
        const char *pattern = claim->values.items[i].text;
        char stem[256];
        text_format(stem, sizeof stem, "%.*s", (int)strcspn(pattern, WILDCARDS), pattern);
        offer_with_numbers(work, id, stem);
        if (strcmp(pattern, "default") == 0 || strcmp(pattern, "*") == 0)
            words_add(&work->values->of[id], "", 0);
    }
    for (int i = 0; i < choices.count; i++)
        offer(work, id, names_at(choices, i));
}

static void take_from_sample(struct gathering *work, enum option_id id, const struct claim *claim) {
    struct text value = {0};
    option_print(&value, id, &work->sample);
    for (char *cursor = value.data; cursor;) {
        const char *part = text_next_field(&cursor, claimed_values_have_parts(id) ? '+' : '\0');
        offer(work, id, part);
        for (int i = 0; i < claim->values.count; i++) {
            if (strpbrk(claim->values.items[i].text, WILDCARDS))
                offer_cross(work, id, claim->values.items[i].text, part);
        }
    }
    text_free(&value);
}

static void visit_options(struct gathering *work,
                          void (*take)(struct gathering *, enum option_id, const struct claim *)) {
    for (const struct claim *claim = work->claims->at;
         claim < work->claims->at + work->claims->count; claim++) {
        const enum option_id id = option_named(claim->name, work->op);
        if (id && option_is_in_line(id) && op_takes(work->op, id) &&
            !description_is_layout_option(claim->name))
            take(work, id, claim);
    }
}

void claimed_values_gather(const struct op *op, const struct claims *claims,
                           struct claimed_values *values) {
    *values = (struct claimed_values){0};
    if (!claims->count)
        return;
    struct gathering *work = memory_new(1, sizeof *work);
    struct text line = {0};
    work->op = op;
    work->claims = claims;
    work->values = values;
    op_start_problem(op, &work->scratch);
    visit_options(work, take_from_claim);
    for (uint64_t key = 0; key < SAMPLED_CASES; key++) {
        if (draw_problem(&(struct dice){key, 0, &line, true}, op, NULL, &work->sample,
                         &(struct error){""}))
            visit_options(work, take_from_sample);
    }
    text_free(&line);
    free(work);
}

void claimed_values_free(struct claimed_values *values) {
    for (int id = 0; id < MAX_OPTIONS; id++)
        words_free(&values->of[id]);
}
