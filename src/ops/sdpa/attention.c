#include "ops/sdpa/attention.h"

#include <math.h>

#include "base/number.h"
#include "base/vector.h"

struct attention attention_of(const struct operands *operands) {
    const struct sdpa_params *params = sdpa_params(operands->problem);
    const struct tensor *scale = operands_get(operands, PORT_SCORE_SCALE, 0);
    const double given = scale ? tensor_get(scale, 0) : 1;
    return (struct attention){
        .geometry = sdpa_geometry(operands->problem),
        .params = params,
        .query = operands_require(operands, PORT_QUERY),
        .mask = operands_get(operands, PORT_MASK, 0),
        .key = {operands_require(operands, PORT_KEY), operands_get(operands, PORT_KEY_SCALE, 0),
                operands_get(operands, PORT_KEY_ZERO_POINT, 0)},
        .value = {operands_require(operands, PORT_VALUE),
                  operands_get(operands, PORT_VALUE_SCALE, 0),
                  operands_get(operands, PORT_VALUE_ZERO_POINT, 0)},
        .factor = params->scale == SDPA_SCALE_DIV ? 1 / given : given,
        .mistake = operands->mistake,
    };
}

int64_t attention_kv_head(const struct attention *attention, int64_t head) {
    return head / attention->geometry.group;
}

int64_t attention_key_end(const struct attention *attention, int64_t query) {
    const struct sdpa_geometry *geometry = &attention->geometry;
    return geometry->is_causal
               ? number_max(0, number_min(query + geometry->diagonal + 1, geometry->keys))
               : geometry->keys;
}

void attention_load_queries(const struct attention *attention, int64_t head, int64_t first,
                            int64_t count, double *queries) {
    const struct sdpa_geometry *geometry = &attention->geometry;
    dtype_load(attention->query->dtype, attention->query->data,
               (head * geometry->queries + first) * geometry->head_size, 1,
               count * geometry->head_size, queries);
}

// The scale or zero point that serves an element of `whole`.
static double served_by(const struct tensor *part, const struct shape *whole,
                        const int64_t at[SDPA_RANK]) {
    int64_t index = 0;
    for (int axis = 0; axis < SDPA_RANK; axis++)
        index = index * part->shape.dims[axis] +
                at[axis] / (whole->dims[axis] / part->shape.dims[axis]);
    return tensor_get(part, index);
}

static void load_line(const struct attention_cache *cache, int64_t kv_head, int64_t line,
                      int64_t first, int64_t count, double *values) {
    const struct shape *shape = &cache->data->shape;
    dtype_load(cache->data->dtype, cache->data->data,
               (kv_head * shape->dims[2] + line) * shape->dims[3] + first, 1, count, values);
    for (int64_t i = 0; (cache->scale || cache->zero_point) && i < count; i++) {
        const int64_t at[] = {kv_head / shape->dims[1], kv_head % shape->dims[1], line, first + i};
        values[i] -= cache->zero_point ? served_by(cache->zero_point, shape, at) : 0;
        values[i] *= cache->scale ? served_by(cache->scale, shape, at) : 1;
    }
}

void attention_load_keys(const struct attention *attention, int64_t kv_head, int64_t first,
                         int64_t count, double *keys) {
    for (int64_t line = 0; line < attention->geometry.head_size; line++)
        load_line(&attention->key, kv_head, line, first, count, keys + line * count);
}

void attention_load_values(const struct attention *attention, int64_t kv_head, int64_t first,
                           int64_t count, double *values) {
    const int64_t size = attention->geometry.value_size;
    for (int64_t i = 0; i < count; i++)
        load_line(&attention->value, kv_head, first + i, 0, size, values + i * size);
}

void attention_load_mask(const struct attention *attention, int64_t head, int64_t query,
                         int64_t first, int64_t count, double *addends) {
    const struct tensor *mask = attention->mask;
    const int64_t seen =
        number_max(0, number_min(attention_key_end(attention, query) - first, count));
    vector_fill(addends, seen, 0);
    vector_fill(addends + seen, count - seen, -(double)INFINITY);
    if (!mask)
        return;
    const int64_t *dims = mask->shape.dims;
    const int64_t heads = attention->geometry.heads;
    const int64_t line =
        (head / heads % dims[0] * dims[1] + head % heads % dims[1]) * dims[2] + query % dims[2];
    dtype_load(mask->dtype, mask->data, line * dims[3] + first % dims[3], dims[3] > 1, seen,
               addends);
    for (int64_t i = 0; mask->dtype == DTYPE_U8 && i < seen; i++)
        addends[i] = addends[i] != 0 ? 0 : -(double)INFINITY;
}
