// The small changes to a case that may get it another kernel.
#pragma once

#include "problem/problem.h"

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

// Calls `visit` with each change. Some leave the problem as it is.
void changes_visit(const struct problem *problem,
                   void (*visit)(const struct change *change, void *context), void *context);
