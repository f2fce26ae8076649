// The pieces that sentences about a log are made of.
#pragma once

#include <stdint.h>

#include "results/entry.h"

// Calls that belong together, by the entries that were added.
struct portion {
    int64_t cases, calls;
    double ms, share;  // of the logged time
    double wall_share; // 0 without timestamps
    bool has_times;
};

void phrases_count(struct portion *portion, const json_t *entry);

// "1 call" or "2 calls".
void phrases_add_count(struct text *text, int64_t count, const char *noun);

// "12.5%", with "<0.1%" and ">99.9%" for what is not quite nothing or all.
void phrases_add_share(struct text *text, double share);

// "6 calls in 2 cases, 1.20 ms, 4.5% of the logged time", as far as the log has these.
void phrases_add_portion(struct text *text, const struct portion *portion);

// A duration between two texts.
void phrases_add_time(struct text *text, const char *before, double ms, const char *after);

// Moves `sentence` into `text`, wrapped, indented, and with control characters spelled out.
void phrases_end(struct text *text, struct text *sentence, int indent);
