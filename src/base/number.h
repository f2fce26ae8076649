// Numbers as text, both ways, and small integer helpers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

// The whole of `text` must be a decimal integer within the bounds.
bool number_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value,
                          struct error *error);

// The whole of `text` must be a number that f32 can hold. Infinity is one, NaN is not.
bool number_parse_float(const char *text, float *value, struct error *error);

// As printf would, but several times as fast, for the lines of long lists.
void number_print_integer(struct text *text, int64_t value);

// The shortest text that parses back to `value`. It has no '+', which separates attributes.
void number_print_float(struct text *text, float value);

// A size with its unit, such as "1.5 GB".
struct size_text {
    char text[24];
};
struct size_text number_size_text(double bytes);

static inline int64_t number_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t number_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// Division of a non-negative number that rounds up.
static inline int64_t number_divide_up(int64_t dividend, int64_t divisor) {
    return (dividend + divisor - 1) / divisor;
}

static inline int64_t number_round_up(int64_t size, int64_t multiple) {
    return number_divide_up(size, multiple) * multiple;
}

// For qsort, on int64_t.
int number_compare(const void *a, const void *b);
