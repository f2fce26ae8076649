// Changed copies of a case, which `explain` tries in search of a faster kernel.
#pragma once

#include "problem/op.h"

// What a change does to the result, from least to most.
enum effect {
    EFFECT_NONE,      // only layouts and the way of running change
    EFFECT_PADDED,    // the same values, once the caller has padded, repeated or widened its data
    EFFECT_ATTRIBUTE, // a part of the computation changes, or has to be done elsewhere
    EFFECT_TYPE,
    EFFECT_COUNT
};

struct change {
    const struct problem *problem; // with the change made; it may not be valid
    enum effect effect;
    int family;          // changes of one family are ways to do one thing, the mildest first
    const char *summary; // such as "without the relu post-op"
};

// The first families are the options' ids.
enum {
    FAMILY_CHANNELS = MAX_OPTIONS,
    FAMILY_NATIVE,
    FAMILY_PADDING,
    FAMILY_DILATION,
    FAMILY_BROADCAST,
    FAMILY_TYPE, // the first of the families of type changes, one for each tensor
    // The first of the families of attribute changes, two for each argument.
    FAMILY_ATTRIBUTE = FAMILY_TYPE + MAIN_COUNT + 1,
};

struct editor {
    const struct problem *original;
    struct signature signature, edited_signature;
    struct problem edited;
    void (*visit)(const struct change *change, void *context);
    void *context;
};

// Starts a change, on a fresh copy of the original.
struct problem *editor_edit(struct editor *editor);

// Offers the copy as it is now. The text is the change's summary.
void editor_offer(struct editor *editor, enum effect effect, int family, const char *format, ...)
    PRINTF_LIKE(4);

// Offers the original with another value for the option of this name, if its op has that.
void editor_offer_option(struct editor *editor, const char *name, const char *value,
                         enum effect effect, const char *summary);
