// The parts of a program while it is being written.
#pragma once

#include <stdint.h>

#include "base/lookup.h"
#include "base/text.h"

// Zero-initialise it.
struct draft {
    struct text tables;    // of inputs and expected values
    struct text functions; // that come between the tables and main()
    struct text needs;     // words that choose among the helpers; see excerpt.h
    struct lookup table_names;
    int64_t listed_values; // how many input values the tables hold
    bool is_sampled;       // only some of the outputs are compared
    bool has_other_values; // than the result that the head comment quotes
};

static inline void draft_need(struct draft *draft, const char *word) {
    text_printf(&draft->needs, " %s", word);
}
