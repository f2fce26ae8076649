// What a kernel says that it handles, and whether that covers a case.
#pragma once

#include "base/words.h"
#include "problem/description.h"
#include "tensor/layout.h"

// The two claims that are about layouts, and so are no features.
#define CLAIM_STRIDES "strides"
#define CLAIM_LAYOUT "layout"

// Release it with claims_free, even after a failure.
struct claims {
    int count;
    struct claim {
        char *name;
        struct words values; // patterns, as for file names
    } * at;
};

// Reads a kernel's `handles`. A word that means nothing to the op is an error.
bool claims_parse(const struct op *op, const char *handles, struct claims *claims,
                  struct error *error);
void claims_free(struct claims *claims);

// NULL if there is none.
const struct claim *claims_find(const struct claims *claims, const char *name);

// Adds each word that the claims lack for the case's features.
void claims_list_missing(const struct claims *claims, const struct description *description,
                         struct words *missing);

// Writes such words briefly, as `handles` could have them. Returns how far they put a kernel from
// the case, which is at least 1 if there is any.
int claims_spell_missing(const struct words *missing, struct text *text);
