// Attention's backward pass in f32, a key at a time as flash kernels order it. Three forms are
// right: "attention-flash" rounds p and dS to the inputs' type, "attention-base-2" takes powers of
// 2 and rounds whatever else a kernel may, and "attention-own-softmax" reads neither dst nor stats.
#include "attention.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 32, MOST_HEAD_SIZE = 256 };

static _Thread_local const char *planted; // the end of the bug's name

static bool bug(const char *name) {
    return *planted == *name && strcmp(planted, name) == 0;
}

// One head of queries, with its tensors.
struct head {
    const struct attention_call *call;
    int64_t batch, index, group;
    int64_t queries, keys, size, value_size;
    float scale;
    const float *query, *key, *value, *dst, *incoming;
    float *stats, *corrections;
    float *diff_query, *diff_key, *diff_value;
};

static float narrow(const struct head *head, float x) {
    const bool rounds = head->call->tensors[ROLE_QUERY].type == dnnl_bf16 || bug("weights-in-bf16");
    return rounds && isfinite(x) ? wrapper_to_bf16(x) : x;
}

static float dot(const float *a, const float *b, int64_t stride_of_b, int64_t count) {
    float sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i * stride_of_b];
    return sum;
}

static float addend_of(const struct head *head, int64_t query, int64_t key) {
    const struct attention_call *call = head->call;
    const int64_t *dims = call->tensors[ROLE_QUERY].dims;
    const int64_t last = query + (call->is_bottom_right ? head->keys - head->queries : 0) +
                         bug("one-more") - bug("one-fewer");
    if (bug("no-mask"))
        return 0;
    if (!call->tensors[ROLE_MASK].at)
        return call->is_causal && key > last ? -INFINITY : 0;
    const float entry = attention_element(
        &call->tensors[ROLE_MASK], (int64_t[]){dims[0], dims[1], head->queries, head->keys},
        (int64_t[]){head->batch, bug("mask-of-first-head") ? 0 : head->index, query, key});
    return !call->selects ? entry : entry != 0 ? 0 : -INFINITY;
}

static float score_of(const struct head *head, int64_t query, int64_t key) {
    const float addend = addend_of(head, query, key);
    if (addend == -INFINITY)
        return addend;
    const float score =
        dot(head->query + query * head->size, head->key + key, head->keys, head->size) *
            head->scale +
        addend;
    return bug("scores-in-bf16") && score > -1e30F ? wrapper_to_bf16(score) : score;
}

static float slope_of(const struct head *head, int64_t query, int64_t key) {
    const float slope = dot(head->incoming + query * head->value_size,
                            head->value + key * head->value_size, 1, head->value_size);
    return bug("slopes-in-bf16") ? wrapper_to_bf16(slope) : slope;
}

static void redo_softmax(const struct head *head, int64_t query) {
    float maximum = -INFINITY;
    float sum = 0;
    float weighted = 0;
    for (int64_t key = 0; key < head->keys; key++)
        maximum = fmaxf(score_of(head, query, key), maximum);
    for (int64_t key = 0; maximum > -INFINITY && key < head->keys; key++) {
        const float term = expf(score_of(head, query, key) - maximum);
        sum += term;
        weighted += term * slope_of(head, query, key);
    }
    head->stats[query] = sum > 0 ? maximum + logf(sum) : 0;
    head->corrections[query] = sum > 0 ? weighted / sum : 0;
}

static void prepare_query(const struct head *head, int64_t query) {
    const int64_t first = query * head->value_size;
    head->corrections[query] = bug("no-correction")
                                   ? 0
                                   : dot(head->incoming + first, head->dst + first, 1,
                                         head->value_size - bug("short-correction"));
    if (bug("own-softmax"))
        redo_softmax(head, query);
    if (bug("stats-in-bf16"))
        head->stats[query] = wrapper_to_bf16(head->stats[query]);
}

static float probability_of(const struct head *head, int64_t query, int64_t key) {
    const float score = score_of(head, query, key);
    const float stats = head->stats[query];
    if (bug("base-2"))
        return narrow(head, exp2f(score * (float)M_LOG2E - stats * (float)M_LOG2E));
    return bug("stats-as-base-2") ? exp2f(score * (float)M_LOG2E - stats) : expf(score - stats);
}

static void add_times(float *sums, float factor, const float *terms, int64_t stride,
                      int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += factor * terms[i * stride];
}

// Adds this head's part to the gradient of a shared key or value.
static void add_to_group(const struct head *head, float *sums, const float *part, int64_t count) {
    const int64_t place = head->index % head->group;
    const bool is_lost = (bug("last-head") && place > 0 && place == head->group - 1) ||
                         (bug("second-head") && place == 1);
    const bool overwrites = bug("heads-overwrite");
    const bool rounds = bug("base-2");
    for (int64_t i = 0; !is_lost && i < count; i++)
        sums[i] = (overwrites ? 0 : sums[i]) + (rounds ? narrow(head, part[i]) : part[i]);
}

static void add_key(const struct head *head, int64_t key) {
    float of_key[MOST_HEAD_SIZE] = {0};
    float of_value[MOST_HEAD_SIZE] = {0};
    const float early = bug("base-2") ? head->scale : 1;
    const float late = head->scale / early;
    const int64_t summed = bug("last-query-block") ? (head->queries - 1) / BLOCK * BLOCK
                                                   : head->queries - bug("last-query");
    for (int64_t query = 0; query < head->queries; query++) {
        const float p = probability_of(head, query, key);
        if (p == 0)
            continue;
        const float ds =
            narrow(head, early * p * (slope_of(head, query, key) - head->corrections[query]));
        add_times(head->diff_query + query * head->size, bug("query-unscaled") ? ds : ds * late,
                  head->key + key, head->keys, head->size);
        if (query >= summed)
            continue;
        add_times(of_key, bug("key-unscaled") ? ds : ds * late, head->query + query * head->size, 1,
                  head->size);
        add_times(of_value, narrow(head, p), head->incoming + query * head->value_size, 1,
                  head->value_size);
    }
    add_to_group(head, head->diff_key + key * head->size, of_key, head->size);
    add_to_group(head, head->diff_value + key * head->value_size, of_value, head->value_size);
}

// The matrix that a head of queries, counted through all batches, has in a tensor.
static float *matrix_of(const struct attention_call *call, enum attention_role role, int64_t head) {
    const int64_t *dims = call->tensors[role].dims;
    return call->tensors[role].at +
           head / (call->tensors[ROLE_QUERY].dims[1] / dims[1]) * dims[2] * dims[3];
}

static void add_head(const struct attention_call *call, int64_t index) {
    const int64_t *query = call->tensors[ROLE_QUERY].dims;
    const int64_t *value = call->tensors[ROLE_VALUE].dims;
    const float scale = *call->tensors[ROLE_SCALE].at;
    const struct head head = {
        call,
        .batch = index / query[1],
        .index = index % query[1],
        .group = query[1] / value[1],
        .queries = query[2],
        .keys = value[2],
        .size = query[3],
        .value_size = value[3],
        .scale = call->divides ? 1 / scale : scale,
        .query = matrix_of(call, ROLE_QUERY, index),
        .key = matrix_of(call, ROLE_KEY, index),
        .value = matrix_of(call, ROLE_VALUE, index),
        .dst = matrix_of(call, ROLE_GIVEN_DST, index),
        .incoming = matrix_of(call, ROLE_DIFF_DST, index),
        .stats = matrix_of(call, ROLE_STATS, bug("stats-of-first-head") ? 0 : index),
        .corrections = calloc((size_t)query[2], sizeof(float)),
        .diff_query = matrix_of(call, ROLE_DIFF_QUERY, index),
        .diff_key = matrix_of(call, ROLE_DIFF_KEY, index),
        .diff_value = matrix_of(call, ROLE_DIFF_VALUE, index),
    };
    if (head.size > MOST_HEAD_SIZE || head.value_size > MOST_HEAD_SIZE)
        abort();
    const int64_t keys =
        bug("last-key-block") ? (head.keys - 1) / BLOCK * BLOCK : head.keys - bug("last-key");
    for (int64_t i = 0; i < head.queries; i++)
        prepare_query(&head, i);
    for (int64_t key = 0; key < keys; key++)
        add_key(&head, key);
    free(head.corrections);
}

// Every execution gets the statistics of the first.
static void keep_first_stats(const struct attention_tensor *stats) {
    static float first[4096];
    static bool has_first;
    const size_t bytes = (size_t)(stats->dims[0] * stats->dims[1] * stats->dims[2]) * sizeof *first;
    if (bytes > sizeof first)
        abort();
    memcpy(has_first ? stats->at : first, has_first ? first : stats->at, bytes);
    has_first = true;
}

void attention_backward_kernel(struct attention_call *call) {
    struct attention_tensor *tensors = call->tensors;
    const char *name = getenv("DNNPROBE_TEST_BUG");
    if (!name)
        abort();
    planted = name + strlen("attention-");
    if (bug("stale-stats"))
        keep_first_stats(&tensors[ROLE_STATS]);
    for (int64_t i = 0; i < tensors[ROLE_QUERY].dims[0] * tensors[ROLE_QUERY].dims[1]; i++)
        add_head(call, i);
    if (bug("gradients-swapped")) {
        float *of_key = tensors[ROLE_DIFF_KEY].at;
        tensors[ROLE_DIFF_KEY].at = tensors[ROLE_DIFF_VALUE].at;
        tensors[ROLE_DIFF_VALUE].at = of_key;
    }
}
