// The kernels that one op has reached, each with some of the cases that showed it something new.
#pragma once

#include "data/dice.h"

enum { KEPT_CASES = 32 };

struct reached_kernel {
    char name[128];
    bool is_reference;
    int64_t cases;
    int kept_count;
    char *kept[KEPT_CASES]; // canonical lines, without settings
};

// Zero-initialise it, and release it with corpus_free.
struct corpus {
    struct reached_kernel *kernels; // in the order of their first case
    int kernel_count;
    int64_t cases;
    double staleness; // the share of the latest cases that showed nothing new
};

// Counts a case. `kernel` is empty if it got none, and `line` is NULL unless it is to be kept.
void corpus_add(struct corpus *corpus, struct dice *dice, const char *kernel, bool is_reference,
                const char *line);

// A kept case, more likely that of a kernel which has seldom run. NULL if there is none.
const char *corpus_pick(const struct corpus *corpus, struct dice *dice);

// A kept case of the kernel with this name, or NULL.
const char *corpus_pick_for(const struct corpus *corpus, struct dice *dice, const char *name);

void corpus_free(struct corpus *corpus);
