// Local response normalisation: each element is divided by a power of the squares around it.
#pragma once

#include "problem/op.h"

enum lrn_algorithm { LRN_ACROSS, LRN_WITHIN };

struct lrn_params {
    int64_t size; // of the window, along each of its axes
    enum lrn_algorithm algorithm;
    float alpha, beta, k;
};

#define LRN_USUAL_BETA 0.75

static inline const struct lrn_params *lrn_params(const struct problem *problem) {
    return PARAMS_OF(problem, lrn_params);
}

// The axes of src along which the window extends: from `first` up to, not including, `end`.
struct lrn_axes {
    int first, end;
};

static inline struct lrn_axes lrn_axes(const struct problem *problem) {
    return lrn_params(problem)->algorithm == LRN_ACROSS
               ? (struct lrn_axes){1, 2}
               : (struct lrn_axes){2, 2 + (int)problem->window.rank};
}

// What alpha is divided by: the size of a whole window, even at a border.
double lrn_divisor(const struct problem *problem);

enum lrn_mistake {
    LRN_NOT_DIVIDED = 1,
    LRN_DIVIDES_BY_ONE_SIDE,
    LRN_DIVIDES_BY_THOSE_INSIDE,
    LRN_K_IGNORED,
    LRN_BETA_IGNORED,
    LRN_ONE_MORE_BEFORE,
    LRN_ONE_MORE_AFTER,
    LRN_ONE_LESS_AFTER,
    LRN_STOPS_AT_8,
    LRN_STOPS_AT_16,
    LRN_NEIGHBOURS_IGNORED,
};

bool lrn_reference(const struct operands *operands, struct references *references);

// The memory that the reference takes.
double lrn_reference_bytes(const struct problem *problem);
