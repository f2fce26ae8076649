// The values that options have at one point of the input, and the cases that they make of a
// descriptor. This is the one expander behind every way in.
#pragma once

#include "input/presets.h"
#include "input/suite.h"
#include "ops/table.h"

// Zero-initialise it, and release it with sweep_free.
struct sweep {
    const struct op *op;
    struct words values[MAX_OPTIONS]; // empty where the option is not set

    // Each may be NULL. A driver passes over the presets that it does not take.
    const struct presets *fallbacks, *overrides;
    const struct annotation *annotation;

    // The op that `count` is for, or NULL if a value has changed since.
    const struct op *counted_op;
    double count;
};

// Replaces an option's values with those in `text`, and checks each.
bool sweep_set(struct sweep *sweep, enum option_id id, const char *text, struct error *error);
void sweep_set_unchecked(struct sweep *sweep, enum option_id id, const char *text);
void sweep_clear(struct sweep *sweep, enum option_id id);

// The most cases that a descriptor without ranges makes.
double sweep_count(struct sweep *sweep, struct suite *suite);

// Adds one case to the suite for each combination of values, and of the sizes of ranges.
bool sweep_expand(struct sweep *sweep, const char *descriptor, struct suite *suite,
                  struct error *error);

void sweep_free(struct sweep *sweep);
