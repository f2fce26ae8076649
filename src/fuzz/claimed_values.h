// Values of options that a kernel's claims cover. A claim may be a pattern, so they are gathered
// from the claims themselves, from the options' choices, and from the op's random cases.
#pragma once

#include "backend/plugin/claims.h"
#include "problem/option.h"

// Release it with claimed_values_free.
struct claimed_values {
    struct words of[MAX_OPTIONS]; // for an attribute, each is one part; "" is the default
};

void claimed_values_gather(const struct op *op, const struct claims *claims,
                           struct claimed_values *values);
void claimed_values_free(struct claimed_values *values);

// Whether the option's value is a list of parts between '+', which are claimed one by one.
bool claimed_values_have_parts(enum option_id id);

// Whether the claims name this value of the option, or this part of one.
bool claimed_values_cover(const struct claims *claims, enum option_id id, const char *value);
