// Values for options before it is known which op gets them: those of a case file, and those of
// the command line that override a case file.
#pragma once

#include "base/words.h"
#include "problem/op.h"

// Zero-initialise it, and release it with presets_free.
struct presets {
    struct words values[MAX_OPTIONS]; // at option_family(id); empty where none is given
};

// Adds the values in `text` to a list: several, if commas separate this option's.
void presets_split(enum option_id id, const char *text, struct words *values);

// Checks one value. For any op, `id` is a family, and one option of it must take the value.
bool presets_check(enum option_id id, bool for_any_op, const char *value, struct error *error);

// The other option that sets this one's field, as --skip-impl does that of --impl; or else `id`.
enum option_id presets_opposite(enum option_id id);

// Replaces the values of the option and of its variant.
void presets_set(struct presets *presets, enum option_id id, const struct words *values);

struct presets presets_copy(const struct presets *presets);
void presets_free(struct presets *presets);
