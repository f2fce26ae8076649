// The words of a kernel's `.arithmetic`, and what follows from them. docs/plugin-arithmetic.md is
// their manual.
#pragma once

#include "problem/problem.h"

enum { DECLARATION_SIZE = 192 };

// `text` may be NULL, which declares nothing.
bool declaration_parse(const char *text, struct declaration *declaration, struct error *error);

// Writes the words in one spelling and order; none if nothing is declared.
void declaration_print(const struct declaration *declaration, char text[DECLARATION_SIZE]);

// The type in which a kernel may keep a partial sum.
struct accumulator {
    double roundoff; // the relative error of one rounding
    double least;    // the absolute error of one near zero, beyond that of f32
    double highest;  // below which no sum overflows
};

struct accumulator declaration_accumulator(const struct problem *problem);

static inline bool declaration_narrows_sums(const struct problem *problem) {
    const enum dtype dtype = problem->declared.accumulator;
    return dtype == DTYPE_F16 || dtype == DTYPE_BF16;
}

static inline bool approximation_exists(struct approximation approximation) {
    return approximation.relative > 0 || approximation.absolute > 0;
}

// The error that an approximate function may have where its result has this magnitude.
static inline double approximation_error(struct approximation approximation, double magnitude) {
    return approximation_exists(approximation)
               ? approximation.relative * magnitude + approximation.absolute
               : 0;
}

// For bounds that take a quarter of a function's allowance as its standard deviation. That suits
// the allowances for f32, which are generous, but an approximation comes near its stated error.
static inline struct approximation approximation_as_noise(struct approximation approximation) {
    return (struct approximation){4 * approximation.relative, 4 * approximation.absolute};
}
