// The specification of attention's gradients, one output at a time.
#include <math.h>

#include "base/number.h"
#include "ops/sdpa/backward.h"
#include "ops/sdpa/backward_terms.h"
#include "ref/references.h"

enum { RUN = 64 }; // queries or keys that are loaded at once

static double dot(const double *a, const double *b, int64_t stride_of_b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i * stride_of_b];
    return sum;
}

// Adds what each pair of the blocks' queries and keys gives to one column of the gradient.
static void add_pairs(const struct gradient *gradient, const struct gradient_blocks *blocks,
                      int64_t column, double sums[GRADIENT_PARTS]) {
    const struct key_block *keys = &blocks->keys;
    const int64_t head_size = gradient->attention.geometry.head_size;
    const int64_t value_size = gradient->attention.geometry.value_size;
    double scores[RUN];
    double slopes[RUN];
    double parts[GRADIENT_PARTS][RUN];
    for (int64_t i = 0; i < blocks->queries.count; i++) {
        const double *query = blocks->queries.queries + i * head_size;
        const double *incoming = blocks->queries.incoming + i * value_size;
        for (int64_t j = 0; j < keys->count; j++) {
            scores[j] = dot(query, keys->keys + j, keys->count, head_size);
            slopes[j] = gradient->of == SDPA_VALUE
                            ? 0
                            : dot(incoming, keys->values + j * value_size, 1, value_size);
        }
        gradient_weigh(gradient, blocks, blocks->queries.first + i, scores, slopes,
                       (double *const[]){parts[0], parts[1], parts[2], parts[3]});
        for (int64_t j = 0; j < keys->count; j++) {
            const double x = gradient->of == SDPA_QUERY ? keys->keys[column * keys->count + j]
                             : gradient->of == SDPA_KEY ? query[column]
                                                        : incoming[column];
            sums[PART_WEIGHT] += parts[PART_WEIGHT][j] * x;
            sums[PART_LIKELY] += parts[PART_LIKELY][j] * x * x;
            sums[PART_WORST] += parts[PART_WORST][j] * fabs(x);
            sums[PART_SHARED] += parts[PART_SHARED][j] * x;
        }
    }
}

static void sum_over_keys(const void *core, int64_t index, double *value, double *error) {
    const struct gradient *gradient = core;
    const struct sdpa_geometry *geometry = &gradient->attention.geometry;
    const int64_t row = index / geometry->head_size;
    const int64_t head = row / geometry->queries;
    const int64_t end = gradient_key_end(gradient, row % geometry->queries);
    struct gradient_blocks blocks = gradient_blocks_new(gradient, 1, number_min(RUN, end));
    struct gradient_sum sum = {0};
    double sums[GRADIENT_PARTS] = {0};
    gradient_load_queries(gradient, head, row % geometry->queries, 1, &blocks.queries);
    for (int64_t first = 0; first < end; first += RUN) {
        gradient_load_keys(gradient, head, first, number_min(RUN, end - first), &blocks.keys);
        add_pairs(gradient, &blocks, index % geometry->head_size, sums);
    }
    gradient_add_head(gradient, &gradient->rows[row], sums, &sum);
    gradient_finish(gradient, &sum, value, error);
    gradient_blocks_free(&blocks);
}

static void sum_over_queries(const void *core, int64_t index, double *value, double *error) {
    const struct gradient *gradient = core;
    const struct sdpa_geometry *geometry = &gradient->attention.geometry;
    const int64_t width = gradient_width(gradient);
    const int64_t first_head = index / (width * geometry->keys) * geometry->group;
    const bool is_transposed = gradient->of == SDPA_KEY;
    const int64_t key = (is_transposed ? index : index / width) % geometry->keys;
    const int64_t column = (is_transposed ? index / geometry->keys : index) % width;
    struct gradient_blocks blocks =
        gradient_blocks_new(gradient, number_min(RUN, geometry->queries), 1);
    struct gradient_sum sum = {0};
    for (int64_t head = first_head; head < first_head + geometry->group; head++) {
        double sums[GRADIENT_PARTS] = {0};
        gradient_load_keys(gradient, head, key, 1, &blocks.keys);
        for (int64_t first = 0; first < geometry->queries; first += RUN) {
            const int64_t count = number_min(RUN, geometry->queries - first);
            if (key >= gradient_key_end(gradient, first + count - 1))
                continue;
            gradient_load_queries(gradient, head, first, count, &blocks.queries);
            add_pairs(gradient, &blocks, column, sums);
        }
        gradient_add_head(gradient, NULL, sums, &sum);
    }
    gradient_finish(gradient, &sum, value, error);
    gradient_blocks_free(&blocks);
}

bool sdpa_backward_reference(const struct operands *operands, struct references *references) {
    static const struct core_type over_keys = {sum_over_keys, gradient_in_tiles};
    static const struct core_type over_queries = {sum_over_queries, gradient_in_tiles};
    static const char *const ports[] = {PORT_DIFF_QUERY, PORT_DIFF_KEY, PORT_DIFF_VALUE};
    const struct sdpa_geometry geometry = sdpa_geometry(operands->problem);
    struct gradient_row *rows = references_share(
        references,
        (size_t)shape_count(&operands_require(operands, PORT_STATS)->shape) * sizeof *rows);
    if (!rows)
        return false;
    gradient_fill_rows(operands, rows);
    for (enum sdpa_tensor of = SDPA_QUERY; of <= SDPA_VALUE; of++) {
        struct reference *reference = references_add(references, ports[of], 0);
        struct gradient *gradient =
            reference_start(reference, of == SDPA_QUERY ? &over_keys : &over_queries,
                            sizeof *gradient, operands_require(operands, ports[of]));
        *gradient = gradient_of(operands, of);
        gradient->rows = rows;
        reference->terms = (of == SDPA_QUERY ? geometry.keys : geometry.group * geometry.queries) *
                           (geometry.head_size + geometry.value_size);
        // Where the gradient is 0, its bound is measured against the size of the test data.
        reference->center = of != SDPA_VALUE && sdpa_backward_has_one_key(&geometry);
    }
    return true;
}
