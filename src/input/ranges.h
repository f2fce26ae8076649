// Ranges of sizes in a descriptor, as in 1..4096*2x576:576x1536, and capital letters that stand
// for one size in several places, as in 32xK=64..1024*2:Kx256.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum { MOST_RANGES = 16, MOST_PLACES = 64 };

struct size_range {
    char letter; // or 0
    int64_t first, last;
    int64_t step, factor; // the next size is size * factor + step
    int64_t size;         // the current one
};

// Where a range or its letter stands in the descriptor.
struct size_place {
    const char *start, *end;
    char letter; // if it stands alone
    int range;
};

struct ranges {
    const char *descriptor;
    struct size_range at[MOST_RANGES];
    struct size_place places[MOST_PLACES];
    int count, place_count;
};

// Whether the descriptor has a range or names a size, rightly or wrongly.
bool ranges_are_in(const char *descriptor);

// Each range starts at its first size. `ranges` keeps pointers into the descriptor.
bool ranges_parse(const char *descriptor, struct ranges *ranges, struct error *error);

// The number of combinations of sizes.
double ranges_count(const struct ranges *ranges);

// Adds the descriptor with the current sizes.
void ranges_print(struct text *text, const struct ranges *ranges);

// Moves to the next combination, in which the last range runs fastest. False after the last.
bool ranges_advance(struct ranges *ranges);
