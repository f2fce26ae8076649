// Attention's gradients through matrix products. A task owns a block of the output's queries or
// keys, and walks the others a tile at a time, so no more than a tile of scores exists at once.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "ops/sdpa/backward_terms.h"
#include "ref/blas.h"

enum { TILE = 96 };

// The memory of one thread.
struct tiles {
    const struct gradient *gradient;
    const struct blas *blas;
    struct gradient_blocks blocks;
    double *scores, *slopes, *parts[GRADIENT_PARTS]; // queries x keys
    double *squares, *magnitudes;                    // of the block of q, k or diff_dst
    double *of_head[GRADIENT_PARTS];                 // owned queries or keys x columns
    struct gradient_sum *sums;                       // likewise
};

static struct tiles tiles_new(const struct gradient *gradient, const struct blas *blas) {
    const int64_t queries = number_min(TILE, gradient->attention.geometry.queries);
    const int64_t keys = number_min(TILE, gradient->attention.geometry.keys);
    const int64_t tile = queries * keys;
    const int64_t block = number_max(queries, keys) * gradient_width(gradient);
    struct tiles tiles = {gradient, blas, gradient_blocks_new(gradient, queries, keys)};
    tiles.scores = memory_new((size_t)((2 + GRADIENT_PARTS) * (tile + block)), sizeof(double));
    tiles.slopes = tiles.scores + tile;
    tiles.squares = tiles.slopes + tile;
    tiles.magnitudes = tiles.squares + block;
    for (int part = 0; part < GRADIENT_PARTS; part++) {
        tiles.parts[part] = tiles.magnitudes + block + part * (tile + block);
        tiles.of_head[part] = tiles.parts[part] + tile;
    }
    tiles.sums = memory_new((size_t)block, sizeof *tiles.sums);
    return tiles;
}

static void tiles_free(struct tiles *tiles) {
    gradient_blocks_free(&tiles->blocks);
    free(tiles->scores);
    free(tiles->sums);
}

static void weigh_tile(struct tiles *tiles) {
    const struct gradient *gradient = tiles->gradient;
    const struct query_block *queries = &tiles->blocks.queries;
    const struct key_block *keys = &tiles->blocks.keys;
    const int head_size = (int)gradient->attention.geometry.head_size;
    const int value_size = (int)gradient->attention.geometry.value_size;
    const int rows = (int)queries->count;
    const int columns = (int)keys->count;
    tiles->blas->dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, head_size, 1,
                       queries->queries, head_size, keys->keys, columns, 0, tiles->scores, columns);
    if (gradient->of != SDPA_VALUE)
        tiles->blas->dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, columns, value_size, 1,
                           queries->incoming, value_size, keys->values, value_size, 0,
                           tiles->slopes, columns);
    for (int64_t i = 0; i < rows; i++) {
        double *parts[GRADIENT_PARTS];
        for (int part = 0; part < GRADIENT_PARTS; part++)
            parts[part] = tiles->parts[part] + i * columns;
        gradient_weigh(gradient, &tiles->blocks, queries->first + i, tiles->scores + i * columns,
                       tiles->slopes + i * columns, parts);
    }
}

static void add_tile(struct tiles *tiles) {
    const enum sdpa_tensor of = tiles->gradient->of;
    const int queries = (int)tiles->blocks.queries.count;
    const int keys = (int)tiles->blocks.keys.count;
    const int width = (int)gradient_width(tiles->gradient);
    const double *x = of == SDPA_QUERY ? tiles->blocks.keys.keys
                      : of == SDPA_KEY ? tiles->blocks.queries.queries
                                       : tiles->blocks.queries.incoming;
    const double *factors[GRADIENT_PARTS] = {x, tiles->squares, tiles->magnitudes, x};
    weigh_tile(tiles);
    for (int64_t i = 0; i < (int64_t)(of == SDPA_QUERY ? keys : queries) * width; i++) {
        tiles->squares[i] = x[i] * x[i];
        tiles->magnitudes[i] = fabs(x[i]);
    }
    for (int part = 0; part < GRADIENT_PARTS; part++) {
        if (of == SDPA_QUERY)
            tiles->blas->dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, queries, width, keys, 1,
                               tiles->parts[part], keys, factors[part], keys, 1,
                               tiles->of_head[part], width);
        else if (part != PART_SHARED)
            tiles->blas->dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, keys, width, queries, 1,
                               tiles->parts[part], keys, factors[part], width, 1,
                               tiles->of_head[part], width);
    }
}

// Moves a head's sums for `count` queries or keys to those of the outputs. `rows` may be NULL.
static void add_head(struct tiles *tiles, const struct gradient_row *rows, int64_t count) {
    const int64_t width = gradient_width(tiles->gradient);
    for (int64_t i = 0; i < count * width; i++) {
        double parts[GRADIENT_PARTS];
        for (int part = 0; part < GRADIENT_PARTS; part++) {
            parts[part] = tiles->of_head[part][i];
            tiles->of_head[part][i] = 0;
        }
        gradient_add_head(tiles->gradient, rows ? &rows[i / width] : NULL, parts, &tiles->sums[i]);
    }
}

struct receiver {
    core_sink *sink;
    void *context;
};

// Passes on `count` sums that lie `stride` apart as the outputs from `start` on, and clears them.
static void pass_on(const struct gradient *gradient, struct gradient_sum *sums, int64_t stride,
                    int64_t count, int64_t start, struct receiver receiver) {
    double values[RUN_LENGTH];
    double errors[RUN_LENGTH];
    for (int64_t done = 0; done < count; done += RUN_LENGTH) {
        const int64_t run = number_min(RUN_LENGTH, count - done);
        for (int64_t i = 0; i < run; i++) {
            gradient_finish(gradient, &sums[(done + i) * stride], &values[i], &errors[i]);
            sums[(done + i) * stride] = (struct gradient_sum){0};
        }
        receiver.sink(receiver.context, start + done, run, values, errors);
    }
}

static void sum_for_queries(struct tiles *tiles, int64_t head, int64_t first,
                            struct receiver receiver) {
    const struct gradient *gradient = tiles->gradient;
    const struct sdpa_geometry *geometry = &gradient->attention.geometry;
    const int64_t count = number_min(TILE, geometry->queries - first);
    const int64_t end = gradient_key_end(gradient, first + count - 1);
    const int64_t row = head * geometry->queries + first;
    gradient_load_queries(gradient, head, first, count, &tiles->blocks.queries);
    for (int64_t key = 0; key < end; key += TILE) {
        gradient_load_keys(gradient, head, key, number_min(TILE, end - key), &tiles->blocks.keys);
        add_tile(tiles);
    }
    add_head(tiles, &gradient->rows[row], count);
    pass_on(gradient, tiles->sums, 1, count * geometry->head_size, row * geometry->head_size,
            receiver);
}

static void sum_for_keys(struct tiles *tiles, int64_t kv_head, int64_t first,
                         struct receiver receiver) {
    const struct gradient *gradient = tiles->gradient;
    const struct sdpa_geometry *geometry = &gradient->attention.geometry;
    const int64_t count = number_min(TILE, geometry->keys - first);
    const int64_t width = gradient_width(gradient);
    for (int64_t head = kv_head * geometry->group; head < (kv_head + 1) * geometry->group; head++) {
        gradient_load_keys(gradient, head, first, count, &tiles->blocks.keys);
        for (int64_t query = 0; query < geometry->queries; query += TILE) {
            const int64_t queries = number_min(TILE, geometry->queries - query);
            if (first >= gradient_key_end(gradient, query + queries - 1))
                continue;
            gradient_load_queries(gradient, head, query, queries, &tiles->blocks.queries);
            add_tile(tiles);
        }
        add_head(tiles, NULL, count);
    }
    if (gradient->of == SDPA_VALUE)
        pass_on(gradient, tiles->sums, 1, count * width, (kv_head * geometry->keys + first) * width,
                receiver);
    for (int64_t column = 0; gradient->of == SDPA_KEY && column < width; column++)
        pass_on(gradient, tiles->sums + column, width, count,
                (kv_head * width + column) * geometry->keys + first, receiver);
}

bool gradient_in_tiles(const void *core, core_sink *sink, void *context) {
    const struct gradient *gradient = core;
    const struct sdpa_geometry *geometry = &gradient->attention.geometry;
    const struct blas *blas = blas_load();
    if (!blas || !geometry->queries || !geometry->keys || !geometry->head_size ||
        !geometry->value_size)
        return false;
    const bool owns_queries = gradient->of == SDPA_QUERY;
    const int64_t blocks =
        number_divide_up(owns_queries ? geometry->queries : geometry->keys, TILE);
    const int64_t tasks =
        geometry->batch * (owns_queries ? geometry->heads : geometry->kv_heads) * blocks;
#pragma omp parallel if (tasks > 1)
    {
        struct tiles tiles = tiles_new(gradient, blas);
#pragma omp for schedule(dynamic)
        for (int64_t task = 0; task < tasks; task++)
            (owns_queries ? sum_for_queries : sum_for_keys)(
                &tiles, task / blocks, task % blocks * TILE, (struct receiver){sink, context});
        tiles_free(&tiles);
    }
    return true;
}
