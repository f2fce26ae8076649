#include "ops/sdpa/forward.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"

enum { KEYS_AT_ONCE = 64 };

VECTORIZED static void add_multiple(double factor, const double *terms, int64_t count,
                                    double *restrict sums) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += factor * terms[i];
}

VECTORIZED static void add_squares(const double *terms, int64_t count, double *restrict sums) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += terms[i] * terms[i];
}

// Multiplies the query by each key. The row's arrays and `norms` start as zeros.
static void multiply_keys(const struct forward *forward, struct score_row *row, double *norms) {
    const struct attention *attention = &forward->attention;
    const int64_t size = attention->geometry.head_size;
    double *query = memory_resize(NULL, (size_t)size * (2 + KEYS_AT_ONCE), sizeof *query);
    double *query_sizes = query + size;
    double *keys = query_sizes + size;
    attention_load_queries(attention, row->head, row->query, 1, query);
    precision_sizes(&forward->precision, query, size, query_sizes);
    for (int64_t i = 0; i < size; i++)
        row->query_norm += query[i] * query[i];
    row->query_norm = sqrt(row->query_norm);
    for (int64_t first = 0; first < row->count; first += KEYS_AT_ONCE) {
        const int64_t count = number_min(KEYS_AT_ONCE, row->count - first);
        attention_load_keys(attention, attention_kv_head(attention, row->head), first, count, keys);
        for (int64_t i = 0; i < size; i++) {
            add_multiple(query[i], keys + i * count, count, row->scores + first);
            add_squares(keys + i * count, count, norms + first);
        }
        if (forward->precision.inputs == 0)
            continue;
        precision_sizes(&forward->precision, keys, size * count, keys);
        for (int64_t i = 0; i < size; i++)
            add_multiple(query_sizes[i], keys + i * count, count, row->errors + first);
    }
    for (int64_t j = 0; j < row->count; j++)
        norms[j] = sqrt(norms[j]);
    free(query);
}

struct row_summary forward_row(const struct forward *forward, int64_t row, double *values,
                               double *errors) {
    const struct attention *attention = &forward->attention;
    const int64_t size = attention->geometry.value_size;
    const int64_t head = row / attention->geometry.queries;
    const int64_t query = row % attention->geometry.queries;
    const int64_t count = attention_key_end(attention, head, query);
    const int64_t value_head = attention_value_head(attention, head);
    double *norms = memory_new((size_t)(4 * count + size + 1), sizeof *norms);
    double *value = norms + 4 * count;
    struct score_row scores = {head,
                               query,
                               count,
                               .key_norms = norms,
                               .scores = norms + count,
                               .errors = norms + 2 * count,
                               .scratch = norms + 3 * count};
    multiply_keys(forward, &scores, norms);
    const struct row_summary summary = bound_softmax(attention, &forward->precision, &scores);

    vector_fill(values, size, 0);
    vector_fill(errors, size, 0);
    for (int64_t j = 0; j < count; j++) {
        attention_load_values(attention, value_head, j, 1, value);
        add_multiple(scores.scores[j], value, size, values);
        precision_sizes(&forward->precision, value, size, value);
        add_multiple(scores.errors[j], value, size, errors);
    }
    attention_load_values(attention, value_head, summary.top, 1, value);
    bound_results(&forward->precision, &summary, value, size, values, errors);
    free(norms);
    return summary;
}
