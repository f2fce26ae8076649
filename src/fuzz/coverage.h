// Which pairs of features each kernel has met. A feature is one fact about a case, such as the type
// of a tensor, the mask of a scale, or a size that leaves a partial vector.
#pragma once

#include "problem/op.h"

enum { MOST_FEATURES = 96 };

struct features {
    int count;
    uint64_t at[MOST_FEATURES]; // digests
};

// Zero-initialise it, and release it with coverage_free.
struct coverage {
    uint64_t *bits; // one for each digest of a kernel and a pair, so that memory stays flat
    int64_t pairs;
};

// The problem must be valid.
void coverage_list_features(const struct problem *problem, struct features *features);

// How many of the pairs the kernel with this digest has not met.
int coverage_count_new(struct coverage *coverage, uint64_t kernel, const struct features *features);

// The same, and from now on it has met them.
int coverage_add(struct coverage *coverage, uint64_t kernel, const struct features *features);

void coverage_free(struct coverage *coverage);
