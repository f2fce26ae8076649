// The softmax of one query's scores, and the error that a right kernel may have in what follows
// from it. docs/attention.md derives the bound.
#pragma once

#include "ops/sdpa/attention.h"

// How coarsely a kernel may compute one case. The errors are relative.
struct sdpa_precision {
    bool is_worst_case; // errors may all have one sign, so they add up as magnitudes
    bool has_repeats;   // many keys may have one score, so that their sum drifts
    double inputs;      // of a product of a query's and a key's element, from rounding the two
    double scores;      // of one rounding to a narrow type of scores, or 0
    double largest_score;
    double weights;      // of a product of a probability and a value, from rounding the two
    double least_weight; // the absolute error of a probability that is subnormal
    double least_input;  // and that of an input which is rounded to a subnormal number
    double roundoff;     // of the accumulator
    struct approximation functions;
    int truncated_block; // see struct operands
};

struct sdpa_precision precision_of(const struct operands *operands);

// The relative error with which --attr-fpmath lets a kernel round an f32 factor; 0 if strict.
double rounding_of_fpmath(const struct problem *problem);

// The bound sums the squares of terms, or in the worst case their magnitudes. This gives those.
void precision_sizes(const struct sdpa_precision *precision, const double *terms, int64_t count,
                     double *sizes);

enum row_state {
    ROW_SOUND,
    ROW_EMPTY,    // the query sees no key, and its results are zeros
    ROW_UNJUDGED, // it has no defined result, or scores too coarse to tell anything
    ROW_NAN,      // by a mistake
};

// What all results of one query share.
struct row_summary {
    enum row_state state;
    double stats, stats_error; // the logarithm of the sum of exponentials
    int64_t top;               // the key with the highest score
    double top_shift;          // the error of its probability that the row's sum shares
    double top_rounding;       // and the error that the sum does not share
    double sum_error;          // relative, from all other keys
};

// One query against the keys that a causal mask leaves it. The arrays have an element for each.
struct score_row {
    int64_t head, query, count;
    double query_norm;
    const double *key_norms;
    double *scores; // the products of query and key, which become the probabilities
    // If inputs may be rounded, the sums of the sizes of those products' terms. They become the
    // sizes of the probabilities' errors, with 0 for the top key.
    double *errors;
    double *scratch;
};

struct row_summary bound_softmax(const struct attention *attention,
                                 const struct sdpa_precision *precision,
                                 const struct score_row *row);

// Completes a query's results. `values` are its probabilities times the values, and `errors` come
// in as the sizes of their errors times those of the values. `top_value` is the top key's value.
void bound_results(const struct sdpa_precision *precision, const struct row_summary *summary,
                   const double *top_value, int64_t count, double *values, double *errors);
