// The inputs of one attention as real numbers, for its references and its test data.
#pragma once

#include "ops/sdpa/sdpa.h"
#include "ref/operands.h"

#define HIDING_ADDEND (-1000.0) // a mask that adds no more than this as good as hides a key

// Keys or values, with what turns stored ones into real numbers.
struct attention_cache {
    const struct tensor *data;
    const struct tensor *scale, *zero_point; // NULL for none
};

struct attention {
    struct sdpa_geometry geometry;
    const struct sdpa_params *params;
    const struct tensor *query;
    const struct tensor *mask; // NULL for none
    struct attention_cache key, value;
    double factor; // of the scores
    int mistake;   // that the functions below make on purpose
    // With a mistake that mixes up heads: the one that each head reads. Otherwise NULL.
    const int64_t *query_heads, *key_heads, *value_heads;
    const int64_t *key_ends; // likewise, attention_key_end for each query of each head
};

// A `head` below counts through all batches, and so does a `kv_head`.
struct attention attention_of(const struct operands *operands);

// Whether there are too few queries in all to tell apart the mistakes that change little.
static inline bool attention_has_few_rows(const struct attention *attention) {
    return attention->geometry.batch * attention->geometry.heads * attention->geometry.queries < 4;
}

// The head of keys and values that a head of queries reads.
int64_t attention_kv_head(const struct attention *attention, int64_t head);

// The same for the values alone, which only a mistake sets apart.
int64_t attention_value_head(const struct attention *attention, int64_t head);

// The keys from this one on are hidden from the query by a causal mask. It may be 0.
int64_t attention_key_end(const struct attention *attention, int64_t head, int64_t query);

// Reads `count` queries, as count x head_size.
void attention_load_queries(const struct attention *attention, int64_t head, int64_t first,
                            int64_t count, double *queries);

// Reads `count` keys, dequantised, as head_size x count.
void attention_load_keys(const struct attention *attention, int64_t kv_head, int64_t first,
                         int64_t count, double *keys);

// Reads `count` values, dequantised, as count x value_size.
void attention_load_values(const struct attention *attention, int64_t kv_head, int64_t first,
                           int64_t count, double *values);

// What any kind of mask adds to `count` scaled scores of a query: minus infinity for a hidden key.
void attention_load_mask(const struct attention *attention, int64_t head, int64_t query,
                         int64_t first, int64_t count, double *addends);
