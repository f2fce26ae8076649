// The fast path of attention's forward pass. Each thread takes a tile of queries that read the same
// keys, and multiplies it by panels of those keys that one of the queries may see.
#include "ops/sdpa/forward.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"
#include "ref/blas.h"

enum { MOST_ROWS = 128, LEAST_ROWS = 16, TILE_AREA = 1 << 19, PANEL_KEYS = 256 };

struct tile {
    const struct forward *forward;
    const struct blas *blas;
    int64_t first_row, rows;
    int64_t keys;                    // that any of the rows may see
    double *queries, *query_sizes;   // rows x head_size
    double *scores, *score_errors;   // rows x keys
    double *results, *result_errors; // rows x value_size
    double *key_norms, *scratch;     // keys
    double *panel;                   // PANEL_KEYS keys or values
    struct row_summary summaries[MOST_ROWS];
};

// A long row of scores makes the tile lower.
static int64_t count_rows(const struct sdpa_geometry *geometry) {
    return number_min(number_max(LEAST_ROWS, number_min(MOST_ROWS, TILE_AREA / geometry->keys)),
                      geometry->group * geometry->queries);
}

double forward_tile_bytes(const struct sdpa_geometry *geometry) {
    const double sizes = (double)geometry->head_size + (double)geometry->value_size;
    return sizeof(double) *
           (2 * (double)(count_rows(geometry) + 2) * ((double)geometry->keys + sizes) +
            PANEL_KEYS * sizes);
}

// result = keep * result + left * panel, for all rows of the tile.
static void multiply(const struct tile *tile, const double *left, int64_t left_stride,
                     int64_t depth, int64_t columns, double keep, double *result,
                     int64_t result_stride) {
    tile->blas->dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)tile->rows, (int)columns,
                      (int)depth, 1, left, (int)left_stride, tile->panel, (int)columns, keep,
                      result, (int)result_stride);
}

// The norms of the columns of a matrix.
VECTORIZED static void find_norms(const double *matrix, int64_t rows, int64_t columns,
                                  double *restrict norms) {
    vector_fill(norms, columns, 0);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j++)
            norms[j] += matrix[i * columns + j] * matrix[i * columns + j];
    }
    for (int64_t j = 0; j < columns; j++)
        norms[j] = sqrt(norms[j]);
}

static void multiply_keys(const struct tile *tile, int64_t head) {
    const struct attention *attention = &tile->forward->attention;
    const struct sdpa_precision *precision = &tile->forward->precision;
    const int64_t size = attention->geometry.head_size;
    attention_load_queries(attention, 0, tile->first_row, tile->rows, tile->queries);
    precision_sizes(precision, tile->queries, tile->rows * size, tile->query_sizes);
    for (int64_t first = 0; first < tile->keys; first += PANEL_KEYS) {
        const int64_t count = number_min(PANEL_KEYS, tile->keys - first);
        attention_load_keys(attention, attention_kv_head(attention, head), first, count,
                            tile->panel);
        find_norms(tile->panel, size, count, tile->key_norms + first);
        multiply(tile, tile->queries, size, size, count, 0, tile->scores + first, tile->keys);
        if (precision->inputs == 0)
            continue;
        precision_sizes(precision, tile->panel, size * count, tile->panel);
        multiply(tile, tile->query_sizes, size, size, count, 0, tile->score_errors + first,
                 tile->keys);
    }
}

static void take_softmax(struct tile *tile, int64_t i) {
    const struct attention *attention = &tile->forward->attention;
    const int64_t size = attention->geometry.head_size;
    const int64_t head = (tile->first_row + i) / attention->geometry.queries;
    const int64_t query = (tile->first_row + i) % attention->geometry.queries;
    struct score_row row = {head,
                            query,
                            attention_key_end(attention, head, query),
                            .key_norms = tile->key_norms,
                            .scores = tile->scores + i * tile->keys,
                            .errors = tile->score_errors + i * tile->keys,
                            .scratch = tile->scratch};
    find_norms(tile->queries + i * size, size, 1, &row.query_norm);
    tile->summaries[i] = bound_softmax(attention, &tile->forward->precision, &row);
    vector_fill(row.scores + row.count, tile->keys - row.count, 0);
    vector_fill(row.errors + row.count, tile->keys - row.count, 0);
}

static void multiply_values(const struct tile *tile, int64_t head) {
    const struct attention *attention = &tile->forward->attention;
    const struct sdpa_precision *precision = &tile->forward->precision;
    const int64_t size = attention->geometry.value_size;
    const int64_t value_head = attention_value_head(attention, head);
    for (int64_t first = 0; first < tile->keys; first += PANEL_KEYS) {
        const int64_t count = number_min(PANEL_KEYS, tile->keys - first);
        attention_load_values(attention, value_head, first, count, tile->panel);
        multiply(tile, tile->scores + first, tile->keys, count, size, first > 0, tile->results,
                 size);
        precision_sizes(precision, tile->panel, count * size, tile->panel);
        multiply(tile, tile->score_errors + first, tile->keys, count, size, first > 0,
                 tile->result_errors, size);
    }
    for (int64_t i = 0; i < tile->rows; i++) {
        attention_load_values(attention, value_head, tile->summaries[i].top, 1, tile->panel);
        bound_results(precision, &tile->summaries[i], tile->panel, size, tile->results + i * size,
                      tile->result_errors + i * size);
    }
}

static void compute_tile(struct tile *tile, bool needs_dst) {
    const struct attention *attention = &tile->forward->attention;
    const int64_t queries = attention->geometry.queries;
    const int64_t head = tile->first_row / queries;
    tile->keys = 0;
    for (int64_t row = tile->first_row; row < tile->first_row + tile->rows; row++)
        tile->keys =
            number_max(attention_key_end(attention, row / queries, row % queries), tile->keys);
    multiply_keys(tile, head);
    for (int64_t i = 0; i < tile->rows; i++)
        take_softmax(tile, i);
    if (needs_dst && attention->geometry.value_size)
        multiply_values(tile, head);
}

static void allocate(struct tile *tile, int64_t rows) {
    const struct sdpa_geometry *geometry = &tile->forward->attention.geometry;
    tile->queries = memory_resize(NULL, (size_t)forward_tile_bytes(geometry), 1);
    tile->query_sizes = tile->queries + rows * geometry->head_size;
    tile->scores = tile->query_sizes + rows * geometry->head_size;
    tile->score_errors = tile->scores + rows * geometry->keys;
    tile->results = tile->score_errors + rows * geometry->keys;
    tile->result_errors = tile->results + rows * geometry->value_size;
    tile->key_norms = tile->result_errors + rows * geometry->value_size;
    tile->scratch = tile->key_norms + geometry->keys;
    tile->panel = tile->scratch + geometry->keys;
}

bool forward_all_rows(const struct forward *forward, bool needs_dst, forward_sink *sink,
                      void *context) {
    const struct sdpa_geometry *geometry = &forward->attention.geometry;
    const struct blas *blas = blas_load();
    const int64_t total = geometry->batch * geometry->heads * geometry->queries;
    if (!blas || !total || number_max(geometry->keys, geometry->value_size) > INT32_MAX)
        return !total;
    // A mistake may give the heads of a group different keys.
    const int64_t span = geometry->queries * (forward->attention.mistake ? 1 : geometry->group);
    const int64_t rows = count_rows(geometry);
    const int64_t tiles_in_span = number_divide_up(span, rows);
    const int64_t tiles = total / span * tiles_in_span;
    const int64_t size = geometry->value_size;
#pragma omp parallel if (tiles > 1 && (double)total * (double)geometry->keys >= PARALLEL_THRESHOLD)
    {
        struct tile tile = {forward, blas};
        allocate(&tile, rows);
#pragma omp for schedule(dynamic) nowait
        for (int64_t index = 0; index < tiles; index++) {
            const int64_t start = index % tiles_in_span * rows;
            tile.first_row = index / tiles_in_span * span + start;
            tile.rows = number_min(rows, span - start);
            compute_tile(&tile, needs_dst);
            for (int64_t i = 0; i < tile.rows; i++)
                sink(context, tile.first_row + i, &tile.summaries[i],
                     needs_dst ? tile.results + i * size : NULL,
                     needs_dst ? tile.result_errors + i * size : NULL);
        }
        free(tile.queries);
    }
    return true;
}
