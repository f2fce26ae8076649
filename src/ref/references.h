// The references for all outputs of a case, on one set of data.
#pragma once

#include "ref/reference.h"

struct inferred_mask;

// Zero-initialise it, and release it with references_free.
struct references {
    const struct signature *signature;
    struct reference **at;          // by place in the signature; NULL for an input
    void *shared;                   // what several of them read
    struct inferred_mask *inferred; // of a dropout that writes none; see ref/dropout.h
};

// Has the op build them. False, with nothing to release, if there is no memory or a guess is given
// up.
bool references_build(const struct operands *operands, struct references *references);

void references_free(struct references *references);

// The rest is for an op's `reference`.

// Room for the reference of an output, which the op then starts.
struct reference *references_add(struct references *references, const char *port, int index);

// Uninitialised memory that lasts as long as the references, or NULL. An op may ask once.
void *references_share(struct references *references, size_t bytes);

// Starts an empty set, for one who builds references in another way than their op does.
void references_start(struct references *references, const struct signature *signature);
