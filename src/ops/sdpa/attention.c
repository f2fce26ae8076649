#include "ops/sdpa/attention.h"

#include <math.h>

#include "base/number.h"
#include "base/vector.h"
#include "ops/sdpa/mistakes.h"

static double mistaken_factor(const struct attention *attention) {
    const double factor = attention->factor;
    switch (attention->mistake) {
    case SDPA_SCALE_WITHOUT_ROOT: return 1 / (double)attention->geometry.head_size;
    case SDPA_SCALE_SQUARED: return factor * factor;
    case SDPA_SCALE_MISSING: return 1;
    case SDPA_SCALE_INVERTED: return 1 / factor;
    case SDPA_SCALE_OF_VALUE_SIZE: return 1 / sqrt((double)attention->geometry.value_size);
    case SDPA_SCALE_OF_HEAD_SIZE: return 1 / sqrt((double)attention->geometry.head_size);
    case SDPA_SCALE_WITHOUT_LOG2E: return factor * M_LN2;
    case SDPA_SCALE_WITH_LOG2E: return factor * M_LOG2E;
    default: return factor;
    }
}

static void move_diagonal(struct attention *attention) {
    struct sdpa_geometry *geometry = &attention->geometry;
    switch (attention->mistake) {
    case SDPA_SEES_ONE_MORE: geometry->diagonal++; break;
    case SDPA_SEES_ONE_FEWER:
    case SDPA_SEES_ONE_FEWER_GIVES_NAN: geometry->diagonal--; break;
    case SDPA_OTHER_CORNER:
        geometry->diagonal = geometry->keys - geometry->queries - geometry->diagonal;
        break;
    case SDPA_MASK_IGNORED:
        geometry->is_causal = false;
        attention->mask = NULL;
        break;
    default: break;
    }
}

struct attention attention_of(const struct operands *operands) {
    const struct sdpa_params *params = sdpa_params(operands->problem);
    const struct tensor *scale = operands_get(operands, PORT_SCORE_SCALE, 0);
    const double given = scale ? tensor_get(scale, 0) : 1;
    struct attention attention = {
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
    // In a few rows, almost any small error looks like some rounding of their top scores.
    if (attention.mistake >= SDPA_PRODUCTS_IN_BF16 &&
        attention.mistake <= SDPA_PROBABILITIES_IN_F16 && attention_has_few_rows(&attention))
        attention.mistake = 0;
    attention.factor = mistaken_factor(&attention);
    move_diagonal(&attention);
    return attention;
}

static int64_t kv_head_by_rule(const struct attention *attention, int64_t head) {
    const struct sdpa_geometry *geometry = &attention->geometry;
    const int64_t first = head / geometry->heads * geometry->kv_heads;
    if (attention->mistake == SDPA_ANY_WHOLE_HEAD && attention->query_heads)
        head = attention->query_heads[head];
    switch (attention->mistake) {
    case SDPA_HEADS_INTERLEAVED: return first + head % geometry->kv_heads;
    case SDPA_FIRST_KV_HEAD: return first;
    case SDPA_FIRST_BATCH: return head / geometry->group - first;
    default: return head / geometry->group;
    }
}

int64_t attention_kv_head(const struct attention *attention, int64_t head) {
    return attention->key_heads ? attention->key_heads[head] : kv_head_by_rule(attention, head);
}

int64_t attention_value_head(const struct attention *attention, int64_t head) {
    return attention->value_heads ? attention->value_heads[head] : kv_head_by_rule(attention, head);
}

static int64_t causal_end(const struct sdpa_geometry *geometry, int64_t query) {
    return geometry->is_causal ? number_max(query + geometry->diagonal + 1, 0) : geometry->keys;
}

static bool reads_hidden_keys(int mistake) {
    return mistake == SDPA_MASK_INVERTED || mistake == SDPA_OTHER_TRIANGLE ||
           mistake == SDPA_HIDDEN_SCORE_IS_ZERO;
}

int64_t attention_key_end(const struct attention *attention, int64_t head, int64_t query) {
    const struct sdpa_geometry *geometry = &attention->geometry;
    if (attention->key_ends)
        return attention->key_ends[head * geometry->queries + query];
    if (reads_hidden_keys(attention->mistake))
        return geometry->keys;
    const int64_t lost = attention->mistake == SDPA_LOSES_LAST_KEY
                             ? 1
                             : sdpa_mistake_block(attention->mistake, SDPA_LOSES_LAST_BLOCK);
    const int64_t whole = sdpa_mistake_block(attention->mistake, SDPA_MASKS_WHOLE_BLOCKS);
    const int64_t keys =
        lost && lost < geometry->keys ? (geometry->keys - 1) / lost * lost : geometry->keys;
    const int64_t end = causal_end(geometry, query);
    return number_min(whole ? number_divide_up(end, whole) * whole : end, keys);
}

// Rounds the queries to their type as they are once scaled.
static void fold_scale(const struct attention *attention, int64_t count, double *queries) {
    const double factor =
        attention->factor * (attention->mistake == SDPA_BINARY_SCALE_IN_QUERY ? M_LOG2E : 1);
    for (int64_t i = 0; factor != 0 && i < count; i++) {
        const float scaled = (float)queries[i] * (float)factor;
        queries[i] = dtype_round_one(attention->query->dtype, (double)scaled) / factor;
    }
}

void attention_load_queries(const struct attention *attention, int64_t head, int64_t first,
                            int64_t count, double *queries) {
    const struct sdpa_geometry *geometry = &attention->geometry;
    int64_t row = head * geometry->queries + first;
    if (attention->query_heads)
        row = attention->query_heads[row / geometry->queries] * geometry->queries +
              row % geometry->queries;
    dtype_load(attention->query->dtype, attention->query->data, row * geometry->head_size, 1,
               count * geometry->head_size, queries);
    if (attention->mistake == SDPA_SCALE_IN_QUERY ||
        attention->mistake == SDPA_BINARY_SCALE_IN_QUERY)
        fold_scale(attention, count * geometry->head_size, queries);
}

// Reads the scales or zero points that serve `count` neighbours in `whole`, from position `at`.
static void load_serving(const struct tensor *part, const struct shape *whole,
                         const int64_t at[SDPA_RANK], int64_t count, double *values) {
    int64_t index = 0;
    int64_t group = 1;
    for (int axis = 0; axis < SDPA_RANK; axis++) {
        group = whole->dims[axis] / part->shape.dims[axis];
        index = index * part->shape.dims[axis] + at[axis] / group;
    }
    if (group == 1) {
        dtype_load(part->dtype, part->data, index, 1, count, values);
        return;
    }
    for (int64_t done = 0, length = 0; done < count; done += length) {
        length = number_min(group - (at[3] + done) % group, count - done);
        vector_fill(values + done, length, tensor_get(part, index++));
    }
}

static void load_line(const struct attention_cache *cache, int64_t kv_head, int64_t line,
                      int64_t first, int64_t count, double *values) {
    const struct shape *shape = &cache->data->shape;
    dtype_load(cache->data->dtype, cache->data->data,
               (kv_head * shape->dims[2] + line) * shape->dims[3] + first, 1, count, values);
    for (int64_t done = 0; (cache->scale || cache->zero_point) && done < count;
         done += RUN_LENGTH) {
        const int64_t at[] = {kv_head / shape->dims[1], kv_head % shape->dims[1], line,
                              first + done};
        const int64_t length = number_min(RUN_LENGTH, count - done);
        double serving[RUN_LENGTH];
        if (cache->zero_point) {
            load_serving(cache->zero_point, shape, at, length, serving);
            for (int64_t i = 0; i < length; i++)
                values[done + i] -= serving[i];
        }
        if (cache->scale) {
            load_serving(cache->scale, shape, at, length, serving);
            for (int64_t i = 0; i < length; i++)
                values[done + i] *= serving[i];
        }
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

// Which matrix of queries x keys in the mask serves a head.
static int64_t find_mask_plane(const struct attention *attention, int64_t head) {
    const int64_t *dims = attention->mask->shape.dims;
    const int64_t batch = head / attention->geometry.heads % dims[0];
    const int64_t own = head % attention->geometry.heads % dims[1];
    switch (attention->mistake) {
    case SDPA_MASK_OF_FIRST_BATCH: return own;
    case SDPA_MASK_OF_FIRST_HEAD: return batch * dims[1];
    case SDPA_MASK_OF_KV_HEAD: return batch * dims[1] + own / attention->geometry.group;
    case SDPA_MASK_BY_FLAT_HEAD: return head % (dims[0] * dims[1]);
    default: return batch * dims[1] + own;
    }
}

static void load_mask_line(const struct attention *attention, int64_t head, int64_t query,
                           int64_t first, int64_t count, double *entries) {
    const struct tensor *mask = attention->mask;
    const int64_t rows = mask->shape.dims[2];
    const int64_t columns = mask->shape.dims[3];
    const int mistake = attention->mistake;
    const int64_t plane = find_mask_plane(attention, head) * rows * columns;
    const int64_t row = mistake == SDPA_MASK_OF_FIRST_QUERY ? 0 : query % rows;
    const int shift = (mistake == SDPA_MASK_ONE_LATE) - (mistake == SDPA_MASK_ONE_EARLY);
    if (mistake == SDPA_MASK_TRANSPOSED && columns > 1)
        dtype_load(mask->dtype, mask->data, plane + first * rows + row, rows, count, entries);
    else
        dtype_load(mask->dtype, mask->data, plane + row * columns + first % columns, columns > 1,
                   count, entries);
    for (int64_t i = 0; shift && i < count; i++) {
        const int64_t column = number_max(0, number_min(first + i + shift, columns - 1));
        entries[i] = tensor_get(mask, plane + row * columns + column);
    }
}

// The causal mask of a mistake that reads all keys: it hides those on one side of the diagonal.
static void hide_beside_diagonal(const struct attention *attention, int64_t query, int64_t first,
                                 int64_t count, double *addends) {
    const int mistake = attention->mistake;
    const int64_t end = causal_end(&attention->geometry, query) - (mistake == SDPA_OTHER_TRIANGLE);
    for (int64_t i = 0; i < count; i++) {
        if ((first + i < end) != (mistake == SDPA_HIDDEN_SCORE_IS_ZERO))
            addends[i] = -(double)INFINITY;
    }
}

// Changes the addends of keys that a causal mask leaves as the attention's mistake would.
static void spoil_addends(const struct attention *attention, int64_t first, int64_t count,
                          double *addends) {
    const int mistake = attention->mistake;
    const int64_t keys = attention->geometry.keys;
    const int64_t block = sdpa_mistake_block(mistake, SDPA_TAIL_UNMASKED);
    const int64_t masked_end =
        block ? keys / block * block : keys - (mistake == SDPA_LAST_KEY_UNMASKED);
    const double factor = mistake == SDPA_SCALE_AFTER_MASK     ? attention->factor
                          : mistake == SDPA_MASK_TWICE         ? 2
                          : mistake == SDPA_MASK_WITHOUT_LOG2E ? M_LN2
                                                               : 1;
    for (int64_t i = 0; i < count; i++) {
        const bool is_lost = first + i >= masked_end ||
                             (mistake == SDPA_FIRST_KEY_UNMASKED && first + i == 0) ||
                             (mistake == SDPA_MASK_AS_BOOLEANS && addends[i] > HIDING_ADDEND);
        addends[i] = is_lost ? 0 : addends[i] * factor;
    }
    if (mistake == SDPA_LOSES_FIRST_KEY && first == 0 && count > 0)
        addends[0] = -(double)INFINITY;
}

void attention_load_mask(const struct attention *attention, int64_t head, int64_t query,
                         int64_t first, int64_t count, double *addends) {
    const int mistake = attention->mistake;
    const int64_t seen =
        number_max(0, number_min(attention_key_end(attention, head, query) - first, count));
    vector_fill(addends + seen, count - seen, -(double)INFINITY);
    if (attention->mask)
        load_mask_line(attention, head, query, first, seen, addends);
    else
        vector_fill(addends, seen, 0);
    const bool selects = attention->mask && attention->params->mask == SDPA_MASK_SELECT;
    for (int64_t i = 0; selects && i < seen; i++)
        addends[i] = (addends[i] != 0) != (mistake == SDPA_MASK_INVERTED) ? 0 : -(double)INFINITY;
    if (mistake)
        spoil_addends(attention, first, seen, addends);
    if (attention->geometry.is_causal && reads_hidden_keys(mistake))
        hide_beside_diagonal(attention, query, first, count, addends);
}
