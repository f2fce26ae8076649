// The blocks of queries and keys that the references of attention's gradients work on.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "ops/sdpa/backward_terms.h"

double gradient_norm(const double *values, int64_t count) {
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += values[i] * values[i];
    return sqrt(squares);
}

struct gradient_blocks gradient_blocks_new(const struct gradient *gradient, int64_t queries,
                                           int64_t keys) {
    const int64_t head_size = gradient->attention.geometry.head_size;
    const int64_t both = head_size + gradient->attention.geometry.value_size;
    double *of_queries =
        memory_resize(NULL, (size_t)((queries + keys) * both + 3 * keys + 1), sizeof(double));
    double *of_keys = of_queries + queries * both;
    double *norms = of_keys + keys * both;
    return (struct gradient_blocks){
        {.queries = of_queries, .incoming = of_queries + queries * head_size},
        {.keys = of_keys,
         .values = of_keys + keys * head_size,
         .key_norms = norms,
         .value_norms = norms + keys,
         .addends = norms + 2 * keys}};
}

void gradient_blocks_free(struct gradient_blocks *blocks) {
    free(blocks->queries.queries);
}

void gradient_load_queries(const struct gradient *gradient, int64_t head, int64_t first,
                           int64_t count, struct query_block *block) {
    const struct sdpa_geometry *geometry = &gradient->attention.geometry;
    block->head = head;
    block->first = first;
    block->count = count;
    attention_load_queries(&gradient->attention, head, first, count, block->queries);
    dtype_load(gradient->incoming->dtype, gradient->incoming->data,
               (head * geometry->queries + first) * geometry->value_size, 1,
               count * geometry->value_size, block->incoming);
}

void gradient_load_keys(const struct gradient *gradient, int64_t head, int64_t first, int64_t count,
                        struct key_block *block) {
    const struct attention *attention = &gradient->attention;
    const int64_t kv_head = attention_kv_head(attention, head);
    const int64_t value_size = attention->geometry.value_size;
    block->first = first;
    block->count = count;
    attention_load_keys(attention, kv_head, first, count, block->keys);
    attention_load_values(attention, kv_head, first, count, block->values);
    vector_fill(block->key_norms, count, 0);
    for (int64_t column = 0; column < attention->geometry.head_size; column++) {
        const double *line = block->keys + column * count;
        for (int64_t i = 0; i < count; i++)
            block->key_norms[i] += line[i] * line[i];
    }
    for (int64_t i = 0; i < count; i++) {
        block->key_norms[i] = sqrt(block->key_norms[i]);
        block->value_norms[i] = gradient_norm(block->values + i * value_size, value_size);
    }
}
