// The descriptor of attention, QUERY:KEY:VALUE, and the sizes that follow from it.
#include <inttypes.h>

#include "ops/sdpa/sdpa.h"
#include "problem/named_sizes.h"

struct sdpa_geometry sdpa_geometry(const struct problem *problem) {
    const struct sdpa_params *params = sdpa_params(problem);
    const int64_t *query = problem->shapes[0].dims;
    const int64_t *value = params->value_shape.dims;
    const struct shape scores = {SDPA_RANK, {query[0], query[1], query[2], value[2]}};
    struct sdpa_geometry geometry = {
        .batch = query[0],
        .heads = query[1],
        .kv_heads = value[1],
        .queries = query[2],
        .keys = value[2],
        .head_size = query[3],
        .value_size = value[3],
        .group = query[1] / value[1],
        .is_causal = params->mask == SDPA_MASK_TOP_LEFT || params->mask == SDPA_MASK_BOTTOM_RIGHT,
        .diagonal = params->mask == SDPA_MASK_BOTTOM_RIGHT ? value[2] - query[2] : 0,
    };
    if (params->mask && !geometry.is_causal)
        geometry.mask_shape =
            shape_masked(&scores, params->mask == SDPA_MASK_BUFFER_1D   ? 8
                                  : params->mask == SDPA_MASK_BUFFER_2D ? 12
                                                                        : params->mask_dims);
    return geometry;
}

struct shape sdpa_shape(const struct problem *problem, enum sdpa_tensor tensor) {
    const struct shape *value = &sdpa_params(problem)->value_shape;
    struct shape shape = tensor == SDPA_VALUE ? *value : problem->shapes[tensor == SDPA_KEY];
    if (tensor == SDPA_DST)
        shape.dims[3] = value->dims[3];
    return shape;
}

static bool check_sizes(const int64_t *query, const int64_t *key, const int64_t *value,
                        struct error *error) {
    if (key[2] != query[3] || key[3] != value[2])
        return FAIL(error,
                    "the key is written transposed, as BATCH x HEADS x HEAD_SIZE x KEYS, so this "
                    "query and value need one that ends in %" PRId64 "x%" PRId64,
                    query[3], value[2]);
    if (key[0] != query[0] || value[0] != query[0])
        return FAIL(error, "the query, key and value differ in their batch, the first size");
    if (!query[1] || !key[1] || !query[3] || !key[3])
        return FAIL(error, "there must be at least one head and one key, and a head size above 0");
    if (key[1] != value[1])
        return FAIL(error, "the key has %" PRId64 " heads, but the value has %" PRId64, key[1],
                    value[1]);
    return query[1] % key[1] == 0 ||
           FAIL(error, "the query's %" PRId64 " heads are no multiple of the key's %" PRId64,
                query[1], key[1]);
}

static bool parse(char *text, struct problem *problem, struct error *error) {
    static const char *const names[] = {PORT_QUERY, PORT_KEY, PORT_VALUE};
    struct shape *shapes[] = {&problem->shapes[0], &problem->shapes[1],
                              &MUTABLE_PARAMS_OF(problem, sdpa_params)->value_shape};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        const char *part = text_next_field(&text, ':');
        if (!text != (i == SDPA_VALUE))
            return FAIL(error, "give three shapes, QUERY:KEY:VALUE, such as %s",
                        problem->op->example);
        if (!shape_parse(part, shapes[i], error))
            return FAIL_IN(error, "the %s", names[i]);
        if (shapes[i]->rank != SDPA_RANK)
            return FAIL(error, "the %s, %s, needs four sizes, of which BATCH x HEADS come first",
                        names[i], part);
    }
    return check_sizes(shapes[0]->dims, shapes[1]->dims, shapes[2]->dims, error);
}

static void print(struct text *text, const struct problem *problem) {
    syntax_print_shapes(text, problem);
    text_printf(text, ":%s", shape_text(&sdpa_params(problem)->value_shape).text);
}

enum { BATCH, KV_HEADS, GROUP, QUERIES, KEYS, HEAD_SIZE, VALUE_SIZE, SIZES };

static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    const struct sdpa_geometry geometry = sdpa_geometry(problem);
    sizes[BATCH] = geometry.batch;
    sizes[KV_HEADS] = geometry.kv_heads;
    sizes[GROUP] = geometry.group;
    sizes[QUERIES] = geometry.queries;
    sizes[KEYS] = geometry.keys;
    sizes[HEAD_SIZE] = geometry.head_size;
    sizes[VALUE_SIZE] = geometry.value_size;
    return SIZES;
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    problem->shapes[0] = (struct shape){
        SDPA_RANK,
        {sizes[BATCH], sizes[KV_HEADS] * sizes[GROUP], sizes[QUERIES], sizes[HEAD_SIZE]}};
    problem->shapes[1] =
        (struct shape){SDPA_RANK, {sizes[BATCH], sizes[KV_HEADS], sizes[HEAD_SIZE], sizes[KEYS]}};
    MUTABLE_PARAMS_OF(problem, sdpa_params)->value_shape =
        (struct shape){SDPA_RANK, {sizes[BATCH], sizes[KV_HEADS], sizes[KEYS], sizes[VALUE_SIZE]}};
}

static void name_sizes(const struct problem *problem, struct named_sizes *sizes) {
    const struct sdpa_geometry geometry = sdpa_geometry(problem);
    named_sizes_add(sizes, "batch", geometry.batch);
    named_sizes_add(sizes, "heads", geometry.heads);
    named_sizes_add(sizes, "kv_heads", geometry.kv_heads);
    named_sizes_add(sizes, "queries", geometry.queries);
    named_sizes_add(sizes, "keys", geometry.keys);
    named_sizes_add(sizes, "head_size", geometry.head_size);
    named_sizes_add(sizes, "value_size", geometry.value_size);
}

const struct syntax sdpa_syntax = {parse, print, get_sizes, set_sizes, name_sizes};
