// The parts of a program while it is being written.
#pragma once

#include <stdint.h>

#include "base/text.h"

// Zero-initialise it.
struct draft {
    struct text tables;    // of inputs and expected values
    struct text functions; // that come between create() and main()
    struct text needs;     // words that choose among the helpers; see excerpt.h
    int64_t listed_values; // how many input values the tables hold
    bool is_sampled;       // only some of the outputs are compared
};

static inline void draft_need(struct draft *draft, const char *word) {
    text_printf(&draft->needs, " %s", word);
}
