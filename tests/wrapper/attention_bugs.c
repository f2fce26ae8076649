// A flash-style attention kernel in f32, which streams the keys in blocks under a running maximum.
// "attention-flash" is that kernel as it should be, and "attention-split" is another right one: it
// folds the scale into the query, takes powers of 2, and merges the results of several runs of
// keys.
#include "attention.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 64, SPLIT = 3 * BLOCK, MOST_HEAD_SIZE = 256 };

static _Thread_local const char *planted; // the end of the bug's name

static bool bug(const char *name) {
    return *planted == *name && strcmp(planted, name) == 0;
}

struct row {
    const struct attention_call *call;
    int64_t batch, head, query;
    int64_t heads, queries, keys, size, value_size;
    bool is_last_head, is_split;
    float scale;
};

// What a run of keys has added up to.
struct state {
    float maximum, sum;
    float output[MOST_HEAD_SIZE];
};

static void dequantize(struct attention_call *call, enum attention_role role) {
    const struct attention_tensor *tensor = &call->tensors[role];
    const struct attention_tensor *scale = tensor + 1;
    const struct attention_tensor *zero_point = tensor + 2;
    const int64_t *dims = tensor->dims;
    const bool shifts = zero_point->at && !(role == ROLE_VALUE && bug("zero-point-ignored"));
    const bool lags = role == ROLE_KEY && bug("key-scale-of-neighbour");
    for (int64_t i = 0; scale->at && i < dims[0] * dims[1] * dims[2] * dims[3]; i++) {
        int64_t place[] = {i / dims[3] / dims[2] / dims[1], i / dims[3] / dims[2] % dims[1],
                           i / dims[3] % dims[2], i % dims[3]};
        tensor->at[i] -= shifts ? attention_element(zero_point, dims, place) : 0;
        place[3] -= lags && place[3] == dims[3] - 1;
        tensor->at[i] *= attention_element(scale, dims, place);
    }
}

static float choose_scale(const struct row *row) {
    const float *given = row->call->tensors[ROLE_SCALE].at;
    const float scale = !given ? 1 : row->call->divides && !bug("multiplies") ? 1 / *given : *given;
    return bug("scale-1/d")         ? 1 / (float)row->size
           : bug("scale-of-values") ? 1 / sqrtf((float)row->value_size)
           : bug("scale-assumed")   ? 1 / sqrtf((float)row->size)
           : bug("scale-of-padded") ? 1 / sqrtf((float)row->size + 16)
           : bug("no-scale")        ? 1
           : bug("scale-doubled")   ? 2 * scale
           : bug("scale-negated")   ? -scale
                                    : scale;
}

// The start of the keys or the values that the row reads.
static const float *find_head(const struct row *row, enum attention_role role) {
    const struct attention_tensor *tensor = &row->call->tensors[role];
    const int64_t kv_heads = tensor->dims[1];
    int64_t head = row->head / (row->heads / kv_heads);
    if (bug("heads-interleaved"))
        head = row->head % kv_heads;
    if (bug("next-head") || (bug("last-head-wraps") && row->is_last_head) ||
        (bug("values-of-next-head") && role == ROLE_VALUE))
        head = (head + 1) % kv_heads;
    const int64_t batch = bug("first-batch") ? 0 : row->batch;
    return tensor->at + (batch * kv_heads + head) * tensor->dims[2] * tensor->dims[3];
}

static int64_t count_seen_keys(const struct row *row) {
    const bool is_bottom_right = row->call->is_bottom_right != bug("other-corner");
    int64_t end = row->query + 1 + (is_bottom_right ? row->keys - row->queries : 0);
    end += bug("one-more") - bug("one-fewer") - 3 * bug("three-fewer");
    end += 11 * bug("eleven-more") - (bug("one-fewer-in-first-head") && row->head == 0);
    end -= bug("one-fewer-gives-nan") + (bug("place-in-tile") ? row->query / 4 * 4 : 0);
    end += bug("one-more-at-tile-end") && row->query % 32 == 31;
    if (bug("diagonal-block-unmasked") && end > 0)
        end = (end + BLOCK - 1) / BLOCK * BLOCK;
    int64_t keys =
        row->keys - (bug("last-key") || (bug("last-key-of-last-head") && row->is_last_head));
    keys -= bug("last-keys") ? 5 : 0;
    if (bug("tail-block"))
        keys = keys / BLOCK * BLOCK;
    return !row->call->is_causal || bug("no-mask") || end > keys ? keys : end;
}

static void add_mask(const struct row *row, int64_t first, int64_t count, float *scores) {
    const struct attention_tensor *mask = &row->call->tensors[ROLE_MASK];
    const int64_t whole[] = {row->call->tensors[ROLE_DST].dims[0], row->heads, row->queries,
                             row->keys};
    if (!mask->at || bug("no-mask") || (bug("tail-unmasked") && count < BLOCK))
        return;
    const float factor = bug("scale-after-mask")                       ? row->scale
                         : row->is_split && !bug("split-natural-mask") ? (float)M_LOG2E
                                                                       : 1;
    const bool only_hides = bug("mask-as-booleans");
    int64_t place[] = {bug("mask-of-first-batch") ? 0 : row->batch,
                       bug("mask-of-first-head") ? 0 : row->head,
                       bug("mask-of-first-query") ? 0 : row->query, 0};
    count -= bug("last-key-unmasked") && first + count == row->keys;
    for (int64_t j = 0; j < count; j++) {
        place[3] = first + j;
        const float entry = attention_element(mask, whole, place);
        if (row->call->selects)
            scores[j] = entry != 0 ? scores[j] : -INFINITY;
        else if (!only_hides || entry < -1000)
            scores[j] += factor * entry;
    }
}

static void multiply_keys(const struct row *row, int64_t first, int64_t count, float *scores) {
    const int64_t head = row->head ^ bug("queries-of-neighbour");
    const float *query = row->call->tensors[ROLE_QUERY].at +
                         ((row->batch * row->heads + head) * row->queries + row->query) * row->size;
    const float *keys = find_head(row, ROLE_KEY) + first;
    const float folded = row->is_split ? row->scale * (float)M_LOG2E : 1;
    const bool narrows = bug("scores-in-bf16");
    const bool rounds_query = bug("scale-in-query");
    memset(scores, 0, BLOCK * sizeof *scores);
    for (int64_t i = bug("first-element"); i < row->size - bug("last-element"); i++) {
        const float element =
            rounds_query ? wrapper_to_bf16(query[i] * row->scale) / row->scale : query[i] * folded;
        for (int64_t j = 0; j < count; j++)
            scores[j] += element * keys[i * row->keys + j];
    }
    for (int64_t j = 0; !row->is_split && j < count; j++)
        scores[j] = narrows ? wrapper_to_bf16(scores[j] * row->scale) : scores[j] * row->scale;
    const bool loses_key = bug("middle-key") || (bug("middle-key-of-first-head") && row->head == 0);
    if (loses_key && first == row->keys / 2 / BLOCK * BLOCK)
        scores[count / 3] = -INFINITY;
    if (bug("first-key") && first == 0)
        scores[0] = -INFINITY;
}

static float power(const struct row *row, float x) {
    return row->is_split ? exp2f(x) : expf(x);
}

static float maximum_of(const float *scores, int64_t count, float maximum) {
    for (int64_t j = 0; j < count; j++)
        maximum = fmaxf(scores[j], maximum);
    return maximum;
}

static void raise_maximum(const struct row *row, float maximum, struct state *state) {
    const float factor = state->maximum == maximum ? 1 : power(row, state->maximum - maximum);
    const int64_t columns =
        bug("output-not-rescaled") ? 0 : row->value_size - bug("column-not-rescaled");
    state->sum *= bug("sum-not-rescaled") ? 1 : factor;
    for (int64_t i = 0; i < columns; i++)
        state->output[i] *= factor;
    state->maximum = maximum;
}

static void add_values(const struct row *row, int64_t first, int64_t count, const float *scores,
                       struct state *state) {
    const float *values = find_head(row, ROLE_VALUE) + first * row->value_size;
    const bool is_narrow =
        row->call->tensors[ROLE_QUERY].type == dnnl_bf16 || bug("weights-in-bf16");
    const bool is_all_narrow = bug("softmax-in-bf16");
    const bool clamps = bug("exp-clamped");
    const int64_t repeated = bug("last-value-repeated") ? row->keys - 1 - first : -1;
    for (int64_t j = 0; j < count; j++) {
        const float distance =
            clamps ? fmaxf(scores[j] - state->maximum, -10) : scores[j] - state->maximum;
        const float term =
            is_all_narrow ? wrapper_to_bf16(expf(wrapper_to_bf16(distance))) : power(row, distance);
        const float weight = is_narrow && isfinite(term) ? wrapper_to_bf16(term) : term;
        const float *value = values + (j - (j == repeated)) * row->value_size;
        state->sum = is_all_narrow ? wrapper_to_bf16(state->sum + term) : state->sum + term;
        for (int64_t i = 0; i < row->value_size; i++)
            state->output[i] += weight * value[i];
    }
}

// These causal masks go through all keys.
static bool reads_all_keys(void) {
    return bug("other-triangle") || bug("hidden-score-is-zero");
}

static void apply_causal_mask(const struct row *row, int64_t first, int64_t count, float *scores) {
    const int64_t end = count_seen_keys(row);
    const bool zeroes = bug("hidden-score-is-zero");
    for (int64_t j = 0; j < count; j++) {
        if (zeroes ? first + j >= end : first + j < end - 1)
            scores[j] = zeroes ? 0 : -INFINITY;
    }
}

static void add_block(const struct row *row, int64_t first, int64_t count, struct state *state) {
    float scores[BLOCK];
    multiply_keys(row, first, count, scores);
    const float unmasked = maximum_of(scores, count, state->maximum);
    add_mask(row, first, count, scores);
    if (reads_all_keys())
        apply_causal_mask(row, first, count, scores);
    float maximum = maximum_of(
        scores, count - (bug("maximum-misses-last") && first + count == row->keys), state->maximum);
    if (bug("maximum-of-first-block") && first > 0 && isfinite(state->maximum))
        maximum = state->maximum;
    maximum = bug("no-maximum") ? 0 : bug("maximum-before-mask") ? unmasked : maximum;
    if (maximum == -INFINITY && !bug("hidden-block-is-nan"))
        return;
    raise_maximum(row, maximum, state);
    add_values(row, first, count, scores, state);
    if (bug("padding-counted") && count < BLOCK)
        state->sum += (float)(BLOCK - count) * expf(-maximum);
}

static void merge(const struct row *row, struct state *part, struct state *whole) {
    const float maximum = fmaxf(part->maximum, whole->maximum);
    if (!bug("split-unweighted"))
        raise_maximum(row, maximum, part);
    raise_maximum(row, maximum, whole);
    whole->sum += part->sum;
    for (int64_t i = 0; i < row->value_size; i++)
        whole->output[i] += part->output[i];
}

static void attend(const struct row *row, float *output) {
    const int64_t end = reads_all_keys() ? row->keys : count_seen_keys(row);
    const int64_t run = row->is_split ? SPLIT : row->keys;
    const float lowest = bug("maximum-from-zero") ? 0 : -INFINITY;
    struct state whole = {-INFINITY};
    for (int64_t start = 0; start < end; start += run) {
        struct state part = {lowest};
        for (int64_t first = start; first < end && first < start + run; first += BLOCK)
            add_block(row, first, end - first < BLOCK ? end - first : BLOCK, &part);
        if (row->is_split)
            merge(row, &part, &whole);
        else
            whole = part;
    }
    const bool is_empty =
        whole.maximum == -INFINITY && !bug("empty-row-is-nan") && !bug("one-fewer-gives-nan");
    const float sum = whole.sum + (bug("sum-plus-one") ? expf(-whole.maximum) : 0);
    for (int64_t i = 0; i < row->value_size; i++)
        output[i] = is_empty ? 0 : whole.output[i] / sum;
    if (bug("last-column") && row->is_last_head && row->query == row->queries - 1)
        output[row->value_size - 1] = output[row->value_size - 2];
}

void attention_kernel(struct attention_call *call) {
    const struct attention_tensor *dst = &call->tensors[ROLE_DST];
    const int64_t *key = call->tensors[ROLE_KEY].dims;
    struct row row = {call,
                      .heads = dst->dims[1],
                      .queries = dst->dims[2],
                      .keys = key[3],
                      .size = key[2],
                      .value_size = dst->dims[3],
                      .is_split = wrapper_bug_starts_with("attention-split")};
    const char *name = getenv("DNNPROBE_TEST_BUG");
    if (!name || row.value_size > MOST_HEAD_SIZE || row.size != call->tensors[ROLE_QUERY].dims[3])
        abort();
    planted = name + strlen("attention-");
    row.scale = choose_scale(&row);
    dequantize(call, ROLE_KEY);
    dequantize(call, ROLE_VALUE);
    for (int64_t i = 0; i < dst->dims[0] * row.heads * row.queries; i++) {
        row.batch = i / row.queries / row.heads;
        row.head = i / row.queries % row.heads;
        row.query = i % row.queries;
        row.is_last_head = i / row.queries == dst->dims[0] * row.heads - 1;
        row.head = bug("heads-reversed") ? row.heads - 1 - row.head : row.head;
        attend(&row, dst->at + i * row.value_size);
    }
}
