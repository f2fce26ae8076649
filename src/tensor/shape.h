// A list of sizes (or of strides), spelled 2x3x4.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum { MAX_RANK = 12 };

// No tensor may have more elements, so sizes in bytes, padding included, cannot overflow.
#define MAX_ELEMENTS (INT64_C(1) << 56)

struct shape {
    int64_t rank;
    int64_t dims[MAX_RANK]; // zero beyond the rank
};

bool shape_parse(const char *text, struct shape *shape, struct error *error);

// The same spelling, for messages.
struct shape_text {
    char text[MAX_RANK * 20];
};
struct shape_text shape_text(const struct shape *shape);

bool shape_equal(const struct shape *a, const struct shape *b);
void shape_append(struct shape *shape, int64_t dim);

// Whether the product of the non-zero sizes is at most MAX_ELEMENTS. The rest assume that it is.
bool shape_is_addressable(const struct shape *shape);

// The product of all sizes, or of those from axis `first` up to, not including, `end`.
int64_t shape_count(const struct shape *shape);
int64_t shape_count_between(const struct shape *shape, int64_t first, int64_t end);

// The shape with 1 on each axis whose bit in `mask` is clear.
struct shape shape_masked(const struct shape *shape, int mask);

// The position of the element with the given row-major index.
void shape_locate(const struct shape *shape, int64_t index, int64_t position[MAX_RANK]);
