#include "problem/randomness.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "problem/entries.h"
#include "problem/option_types.h"
#include "problem/port.h"

static bool parse_mask_tag(const char *text, struct dropout *dropout, struct error *error) {
    dropout->has_mask = strcmp(text, "undef") != 0;
    return !dropout->has_mask || tag_parse(text, &dropout->tag, error) ||
           FAIL_IN(error, "the tag of the mask");
}

static bool parse_dropout_fields(char *rest, struct dropout *dropout, struct error *error) {
    const char *probability = text_next_field(&rest, ':');
    int truth = 0;
    if (!number_parse_float(probability, &dropout->probability, error))
        return FAIL_IN(error, "the probability");
    if (dropout->probability < 0 || dropout->probability > 1)
        return FAIL(error, "the probability is %s, but must be from 0 to 1", probability);
    if (rest && !number_parse_integer(text_next_field(&rest, ':'), INT64_MIN, INT64_MAX,
                                      &dropout->seed, error))
        return FAIL_IN(error, "the seed");
    if (!parse_mask_tag(rest ? text_next_field(&rest, ':') : "any", dropout, error))
        return false;
    if (rest &&
        !number_parse_integer(text_next_field(&rest, ':'), 0, INT64_MAX, &dropout->offset, error))
        return FAIL_IN(error, "the offset");
    if (rest && !names_parse(NAMES(option_truth_values), "truth value", text_next_field(&rest, ':'),
                             &truth, error))
        return FAIL_IN(error, "host scalars");
    dropout->is_on_host = truth % 2;
    return !rest || FAIL(error, "'%s' is one field too many", rest);
}

static bool parse_dropout(UNUSED const struct option *option, const char *text, void *field,
                          struct error *error) {
    struct dropout *dropout = memset(field, 0, sizeof *dropout);
    char *copy = memory_copy_string(text);
    const bool ok = !*text || parse_dropout_fields(copy, dropout, error);
    free(copy);
    if (!ok || dropout->probability == 0)
        memset(dropout, 0, sizeof *dropout);
    return ok;
}

static void print_dropout(UNUSED const struct option *option, const void *field,
                          struct text *text) {
    const struct dropout *dropout = field;
    if (dropout->probability == 0)
        return;
    const bool shows_offset = dropout->offset || dropout->is_on_host;
    const bool shows_tag = shows_offset || !tag_is_any(&dropout->tag);
    number_print_float(text, dropout->probability);
    if (shows_tag || dropout->seed)
        text_printf(text, ":%" PRId64, dropout->seed);
    if (shows_tag)
        text_printf(text, ":%s", dropout->has_mask ? dropout->tag.text : "undef");
    if (shows_offset)
        text_printf(text, ":%" PRId64 "%s", dropout->offset, dropout->is_on_host ? ":true" : "");
}

static const struct {
    const char *name, *port;
} rounded_tensors[ROUNDED_COUNT] = {
    {"dst", PORT_DST}, {"diff_src", PORT_DIFF_SRC}, {"diff_weights", PORT_DIFF_WEI}};

bool rounding_is_stochastic(const struct rounding *rounding, const char *port) {
    for (int i = 0; i < ROUNDED_COUNT; i++) {
        if (rounding->stochastic >> i & 1 && port_is(port, rounded_tensors[i].port))
            return true;
    }
    return false;
}

static bool parse_rounding_entry(char *rest, void *target, struct error *error) {
    static const char *const modes[] = {"environment", "stochastic"};
    struct rounding *rounding = target;
    int tensor = 0;
    int mode = 0;
    if (!names_parse(NAMES_IN(rounded_tensors, name), "tensor", text_next_field(&rest, ':'),
                     &tensor, error) ||
        (rest &&
         !names_parse(NAMES(modes), "rounding mode", text_next_field(&rest, ':'), &mode, error)))
        return false;
    if (rest && !number_parse_integer(text_next_field(&rest, ':'), INT32_MIN, UINT32_MAX,
                                      &rounding->seed, error))
        return FAIL_IN(error, "the seed");
    rounding->stochastic = (rounding->stochastic & ~(1 << tensor)) | mode << tensor;
    return !rest || FAIL(error, "'%s' is one field too many", rest);
}

static bool parse_rounding(UNUSED const struct option *option, const char *text, void *field,
                           struct error *error) {
    struct rounding *rounding = memset(field, 0, sizeof *rounding);
    const bool ok = entries_parse(text, parse_rounding_entry, rounding, error);
    if (!rounding->stochastic)
        rounding->seed = 0;
    return ok;
}

static void print_rounding(UNUSED const struct option *option, const void *field,
                           struct text *text) {
    const struct rounding *rounding = field;
    for (int i = 0, printed = 0; i < ROUNDED_COUNT; i++) {
        if (rounding->stochastic >> i & 1)
            text_printf(text, "%s%s:stochastic", printed++ ? "+" : "", rounded_tensors[i].name);
    }
    if (rounding->seed)
        text_printf(text, ":%" PRId64, rounding->seed);
}

const struct option_type option_dropout = {parse_dropout, print_dropout};
const struct option_type option_rounding = {parse_rounding, print_rounding};
