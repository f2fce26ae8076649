// The terms of attention's gradients, and how far a right kernel may be off in each.
//
//     p  = exp(scale q.k + mask - stats)       diff_value = sum over queries of p diff_dst
//     D  = diff_dst.dst                        diff_key   = sum over queries of dS q
//     dS = scale p (diff_dst.v - D)            diff_query = sum over keys of dS k
//
// The sums over queries run through all heads of a group. docs/attention.md derives the bounds.
#pragma once

#include "ops/sdpa/attention.h"
#include "ref/reference.h"

// What all terms of one query share.
struct gradient_row {
    double stats;
    double query_norm, incoming_norm;    // of q and of diff_dst
    double correction, correction_error; // D
    double shared_error;                 // relative, and the same in each of its probabilities
};

// The error of a dot product, for each unit of the product of its factors' norms and of its value.
struct dot_error {
    double norms, value;
};

// A type that a kernel may round to on the way.
struct narrowing {
    double relative, absolute; // errors
    double largest;
};

// The core of the reference of one gradient.
struct gradient {
    enum sdpa_tensor of; // the query, the key or the value
    struct attention attention;
    const struct tensor *incoming;   // diff_dst
    const struct gradient_row *rows; // for each query of each head
    bool is_structured;
    struct dot_error score_error, slope_error; // of q.k and of diff_dst.v
    struct dot_error sum_error; // of the gradient's own sum; `norms` is for each term's magnitude
    struct approximation functions;
    struct narrowing narrowing; // of p and dS, and of each head's part of the sum
};

// Sets up all but `rows`.
struct gradient gradient_of(const struct operands *operands, enum sdpa_tensor of);

// Fills one row for each query of each head.
void gradient_fill_rows(const struct operands *operands, struct gradient_row *rows);

// The columns of the gradient for one query or key.
static inline int64_t gradient_width(const struct gradient *gradient) {
    const struct sdpa_geometry *geometry = &gradient->attention.geometry;
    return gradient->of == SDPA_VALUE ? geometry->value_size : geometry->head_size;
}

// The keys from this one on add nothing to the sums of a query, nor to those of earlier ones.
int64_t gradient_key_end(const struct gradient *gradient, int64_t query);

double gradient_norm(const double *values, int64_t count);

// Neighbouring queries of one head, with their rows of diff_dst.
struct query_block {
    int64_t head, first, count;
    double *queries, *incoming; // count x head_size, count x value_size
};

// Neighbouring keys, with their values.
struct key_block {
    int64_t first, count;
    double *keys, *values; // head_size x count, count x value_size
    double *key_norms, *value_norms;
    double *addends; // room for the mask of one query
};

struct gradient_blocks {
    struct query_block queries;
    struct key_block keys;
};

// Makes room for so many queries and keys at once.
struct gradient_blocks gradient_blocks_new(const struct gradient *gradient, int64_t queries,
                                           int64_t keys);
void gradient_blocks_free(struct gradient_blocks *blocks);

void gradient_load_queries(const struct gradient *gradient, int64_t head, int64_t first,
                           int64_t count, struct query_block *block);

// Loads keys that a head of queries reads.
void gradient_load_keys(const struct gradient *gradient, int64_t head, int64_t first, int64_t count,
                        struct key_block *block);

// What a pair of a query and a key multiplies q, k or diff_dst by, and the errors of that.
enum gradient_part {
    PART_WEIGHT, // p or dS
    PART_LIKELY, // the square of its error, where those of many terms are independent
    PART_WORST,  // its error, where they may all have one sign
    PART_SHARED, // for diff_query, what the error of D adds to dS
    GRADIENT_PARTS
};

// Gives the parts for one query of the block with each of its keys. `scores` are their products
// q.k, and `slopes` diff_dst.v, which diff_value does not read.
void gradient_weigh(const struct gradient *gradient, const struct gradient_blocks *blocks,
                    int64_t query, const double *scores, const double *slopes,
                    double *const parts[GRADIENT_PARTS]);

// One output, as its heads are added.
struct gradient_sum {
    double value, squares, magnitudes;
    double rest; // errors that do not come from single terms
};

// Adds one head's sums of each part times x, x^2, |x| and x, where x is q, k or diff_dst. `row` is
// that of a query for diff_query, and otherwise NULL.
void gradient_add_head(const struct gradient *gradient, const struct gradient_row *row,
                       const double parts[GRADIENT_PARTS], struct gradient_sum *sum);

void gradient_finish(const struct gradient *gradient, const struct gradient_sum *sum, double *value,
                     double *error);

// The fast path of a gradient's reference.
bool gradient_in_tiles(const void *core, core_sink *sink, void *context);
