// The values that options have at one point of the input, and the cases that they make of a
// descriptor. This is the one expander behind every way in.
#pragma once

#include "input/presets.h"
#include "input/suite.h"
#include "op/op.h"

// Zero-initialise it, and release it with sweep_free.
struct sweep {
    const struct op *op;
    struct words values[OPTION_COUNT]; // empty where the option is not set

    // Each may be NULL. A driver passes over the presets that it does not take.
    const struct presets *fallbacks, *overrides;
    const struct annotation *annotation;
};

// Replaces an option's values with those in `text`, and checks each.
bool sweep_set(struct sweep *sweep, enum option_id id, const char *text, struct error *error);
void sweep_clear(struct sweep *sweep, enum option_id id);

// Adds one case to the suite for each combination of values.
bool sweep_expand(const struct sweep *sweep, const char *descriptor, struct suite *suite,
                  struct error *error);

void sweep_free(struct sweep *sweep);
