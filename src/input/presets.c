#include "input/presets.h"

#include <stdlib.h>

#include "input/pattern.h"

void presets_split(enum option_id id, const char *text, struct words *values) {
    char *copy = memory_copy_string(text);
    for (char *cursor = copy; cursor;)
        words_add(values, text_next_field(&cursor, option_get(id)->sweeps ? ',' : '\0'), 0);
    free(copy);
}

bool presets_check(enum option_id id, bool for_any_op, const char *value, struct error *error) {
    if (id == OPTION_MATCH)
        return pattern_check(value, error);
    struct problem *scratch = memory_new(1, sizeof *scratch);
    bool ok = option_apply(id, value, scratch, error);
    for (enum option_id other = option_next(id); !ok && for_any_op && other;
         other = option_next(other)) {
        struct error ignored;
        ok = option_family(other) == id && option_apply(other, value, scratch, &ignored);
    }
    free(scratch);
    return ok;
}

enum option_id presets_opposite(enum option_id id) {
    switch (id) {
    case OPTION_IMPL: return OPTION_SKIP_IMPL;
    case OPTION_SKIP_IMPL: return OPTION_IMPL;
    case OPTION_GLOBAL_IMPL: return OPTION_GLOBAL_SKIP_IMPL;
    case OPTION_GLOBAL_SKIP_IMPL: return OPTION_GLOBAL_IMPL;
    default: return id;
    }
}

void presets_set(struct presets *presets, enum option_id id, const struct words *values) {
    id = option_family(id);
    words_free(&presets->values[id]);
    words_free(&presets->values[presets_opposite(id)]);
    words_add_all(&presets->values[id], values);
}

struct presets presets_copy(const struct presets *presets) {
    struct presets copy = {0};
    for (int id = 0; id < MAX_OPTIONS; id++)
        words_add_all(&copy.values[id], &presets->values[id]);
    return copy;
}

void presets_free(struct presets *presets) {
    for (int id = 0; id < MAX_OPTIONS; id++)
        words_free(&presets->values[id]);
}
