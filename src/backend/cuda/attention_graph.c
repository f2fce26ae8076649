#include "backend/cuda/attention_graph.h"

#include <math.h>

enum { AXIS_HEAD = 1, AXIS_QUERY, AXIS_KEY };

// What both passes start from.
struct inputs {
    struct operand *query, *key, *scale;
};

static struct operand *apply(struct operations *graph, cudnnPointwiseMode_t mode, struct operand *x,
                             struct operand *b) {
    return operations_pointwise(graph, (struct pointwise){mode, x, b}, NULL);
}

static struct operand *apply_as(struct operations *graph, enum dtype dtype,
                                struct pointwise pointwise) {
    return operations_pointwise(graph, pointwise,
                                operations_virtual(graph, dtype, &pointwise.x->array.shape));
}

static struct operand *add_scores(struct operations *graph, const struct attention *attention,
                                  const struct inputs *inputs) {
    struct operand *products = operations_matmul(graph, inputs->query, inputs->key, NULL);
    struct operand *scores = apply(graph, CUDNN_POINTWISE_MUL, products, inputs->scale);
    return attention->mask.shape.rank ? apply(graph, CUDNN_POINTWISE_ADD, scores,
                                              operations_tensor(graph, &attention->mask))
                                      : scores;
}

static struct operand *add_index(struct operations *graph, struct operand *scores, int64_t axis) {
    return apply_as(graph, DTYPE_S32,
                    (struct pointwise){CUDNN_POINTWISE_GEN_INDEX, scores, .axis = axis});
}

static struct operand *move_index(struct operations *graph, cudnnPointwiseMode_t mode,
                                  struct operand *index, int64_t distance) {
    return apply_as(graph, DTYPE_S32,
                    (struct pointwise){mode, index, operations_integer(graph, distance)});
}

static struct operand *add_causal_mask(struct operations *graph, const struct attention *attention,
                                       struct operand *scores) {
    if (!attention->is_causal)
        return scores;
    const int64_t *sizes = scores->array.shape.dims;
    struct operand *last_key = add_index(graph, scores, AXIS_QUERY);
    struct operand *key = add_index(graph, scores, AXIS_KEY);
    if (attention->is_bottom_right) {
        last_key = move_index(graph, CUDNN_POINTWISE_ADD, last_key, sizes[AXIS_KEY]);
        last_key = move_index(graph, CUDNN_POINTWISE_SUB, last_key, sizes[AXIS_QUERY]);
    }
    struct operand *is_seen =
        apply_as(graph, DTYPE_U8, (struct pointwise){CUDNN_POINTWISE_CMP_GE, last_key, key});
    return apply_as(graph, DTYPE_F32,
                    (struct pointwise){CUDNN_POINTWISE_BINARY_SELECT, scores,
                                       operations_real(graph, -INFINITY), is_seen});
}

// The statistics are part of the pattern even where they are not kept.
static void add_forward(struct operations *graph, const struct attention *attention,
                        const struct inputs *inputs) {
    struct operand *scores =
        add_causal_mask(graph, attention, add_scores(graph, attention, inputs));
    struct operand *largest = operations_reduce(graph, CUDNN_REDUCE_TENSOR_MAX, scores, NULL);
    struct operand *lowered = apply(graph, CUDNN_POINTWISE_SUB, scores, largest);
    struct operand *terms = apply(graph, CUDNN_POINTWISE_EXP, lowered, NULL);
    struct operand *sum = operations_reduce(graph, CUDNN_REDUCE_TENSOR_ADD, terms, NULL);
    struct operand *logarithm = apply(graph, CUDNN_POINTWISE_LOG, sum, NULL);
    operations_pointwise(graph, (struct pointwise){CUDNN_POINTWISE_ADD, largest, logarithm},
                         attention->stats.shape.rank ? operations_tensor(graph, &attention->stats)
                                                     : NULL);
    struct operand *probabilities = apply_as(graph, attention->query.dtype,
                                             (struct pointwise){CUDNN_POINTWISE_DIV, terms, sum});
    struct operand *value = operations_tensor(graph, &attention->value);
    operations_matmul(graph, probabilities, value, operations_tensor(graph, &attention->dst));
}

// gradient = transposed weights times rows, summed over the heads that share a head of it.
static void add_key_gradient(struct operations *graph, struct operand *weights,
                             struct operand *rows, const struct array *gradient) {
    struct operand *transposed = operations_transpose(graph, weights, gradient->dtype);
    struct operand *result = operations_tensor(graph, gradient);
    struct shape each_head = gradient->shape;
    each_head.dims[AXIS_HEAD] = rows->array.shape.dims[AXIS_HEAD];
    const bool is_shared = !shape_equal(&each_head, &gradient->shape);
    struct operand *products = operations_matmul(
        graph, transposed, rows,
        is_shared ? operations_virtual(graph, gradient->dtype, &each_head) : result);
    if (is_shared)
        operations_reduce(graph, CUDNN_REDUCE_TENSOR_ADD, products, result);
}

static void add_query_gradient(struct operations *graph, const struct attention *attention,
                               struct operand *diff_products, struct operand *key) {
    struct operand *keys = operations_transpose(graph, key, DTYPE_F32);
    struct operand *result = operations_tensor(graph, &attention->diff_query);
    struct operand *sums = attention->query_sums.shape.rank
                               ? operations_tensor(graph, &attention->query_sums)
                               : result;
    operations_matmul(graph, diff_products, keys, sums);
    if (sums != result)
        operations_pointwise(graph, (struct pointwise){CUDNN_POINTWISE_IDENTITY, sums}, result);
}

// The factor of 1 stands where the pattern has that of dropout.
static struct operand *add_row_sums(struct operations *graph, const struct attention *attention,
                                    struct operand *diff_dst) {
    struct operand *terms =
        apply(graph, CUDNN_POINTWISE_MUL, diff_dst, operations_tensor(graph, &attention->dst));
    struct operand *sums = operations_reduce(graph, CUDNN_REDUCE_TENSOR_ADD, terms, NULL);
    const struct pointwise copy = {CUDNN_POINTWISE_MUL, sums, operations_real(graph, 1)};
    return operations_pointwise(graph, copy, operations_tensor(graph, &attention->row_sums));
}

static void add_backward(struct operations *graph, const struct attention *attention,
                         const struct inputs *inputs) {
    struct operand *diff_dst = operations_tensor(graph, &attention->diff_dst);
    struct operand *row_sums = add_row_sums(graph, attention, diff_dst);
    struct operand *scores = add_scores(graph, attention, inputs);
    scores = apply(graph, CUDNN_POINTWISE_SUB, scores, operations_tensor(graph, &attention->stats));
    struct operand *probabilities =
        apply(graph, CUDNN_POINTWISE_EXP, add_causal_mask(graph, attention, scores), NULL);
    add_key_gradient(graph, probabilities, diff_dst, &attention->diff_value);

    const struct array value = array_transposed(&attention->value);
    const struct array diff_key = array_transposed(&attention->diff_key);
    struct operand *diff =
        operations_matmul(graph, diff_dst, operations_tensor(graph, &value), NULL);
    diff = apply(graph, CUDNN_POINTWISE_SUB, diff, row_sums);
    diff = apply(graph, CUDNN_POINTWISE_MUL, diff, probabilities);
    diff = apply(graph, CUDNN_POINTWISE_MUL, diff, inputs->scale);
    add_key_gradient(graph, diff, inputs->query, &diff_key);
    add_query_gradient(graph, attention, diff, inputs->key);
}

float *attention_graph_add(struct operations *graph, const struct attention *attention) {
    struct inputs inputs = {operations_tensor(graph, &attention->query)};
    inputs.key = operations_tensor(graph, &attention->key);
    inputs.scale = operations_real(graph, 1);
    (attention->diff_dst.shape.rank ? add_backward : add_forward)(graph, attention, &inputs);
    return &inputs.scale->number.real;
}
