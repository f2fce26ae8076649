#include "input/presets.h"

#include <regex.h>
#include <stdlib.h>

void presets_split(enum option_id id, const char *text, struct words *values) {
    char *copy = memory_copy_string(text);
    for (char *cursor = copy; cursor;)
        words_add(values, text_next_field(&cursor, option_get(id)->sweeps ? ',' : '\0'), 0);
    free(copy);
}

static bool check_pattern(const char *pattern, struct error *error) {
    regex_t compiled;
    const int code = regcomp(&compiled, pattern, REG_NOSUB);
    if (code == 0) {
        regfree(&compiled);
        return true;
    }
    char cause[128];
    regerror(code, &compiled, cause, sizeof cause);
    return FAIL(error, "not a regular expression: %s", cause);
}

bool presets_check(enum option_id id, bool for_any_driver, const char *value, struct error *error) {
    if (id == OPTION_MATCH)
        return check_pattern(value, error);
    struct problem *scratch = memory_new(1, sizeof *scratch);
    bool ok = option_apply(id, value, scratch, error);
    for (enum option_id other = id + 1; !ok && for_any_driver && other < OPTION_COUNT; other++) {
        struct error ignored;
        ok = option_family(other) == id && option_apply(other, value, scratch, &ignored);
    }
    free(scratch);
    return ok;
}

bool presets_are_rivals(enum option_id id, enum option_id other) {
    return id == other || (option_is_in_line(id) && option_is_in_line(other) &&
                           option_get(id)->scope != SCOPE_PROBLEM &&
                           option_get(other)->offset == option_get(id)->offset);
}

void presets_set(struct presets *presets, enum option_id id, const struct words *values) {
    id = option_family(id);
    for (enum option_id other = OPTION_FIRST; other < OPTION_COUNT; other++) {
        if (presets_are_rivals(id, other))
            words_free(&presets->values[other]);
    }
    words_add_all(&presets->values[id], values);
}

struct presets presets_copy(const struct presets *presets) {
    struct presets copy = {0};
    for (int id = 0; id < OPTION_COUNT; id++)
        words_add_all(&copy.values[id], &presets->values[id]);
    return copy;
}

void presets_free(struct presets *presets) {
    for (int id = 0; id < OPTION_COUNT; id++)
        words_free(&presets->values[id]);
}
