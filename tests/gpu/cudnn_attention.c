// The double's flash attention. The steps up to the softmax are computed as they stand, as is all
// of a backward pass. The softmax and the product after it are fused, as in NVIDIA's published
// kernels.
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "cudnn_graph.h"

enum { MOST_TILE = 128, MOST_BACKWARD_HEAD = 256 };

struct softmax {
    const struct graph_tensor *scores, *value, *dst, *stats;
};

static bool starts_softmax(const struct graph_step *step) {
    return step->kind == GRAPH_REDUCTION && step->mode == CUDNN_REDUCE_TENSOR_MAX;
}

static const struct graph_tensor *result_of(const struct cudnn_graph *graph, enum graph_kind kind,
                                            int mode, const struct graph_tensor *x,
                                            const struct graph_tensor *b) {
    for (int i = 0; i < graph->step_count; i++) {
        const struct graph_step *step = &graph->steps[i];
        if (step->kind == kind && step->mode == mode && step->x == x && step->b == b)
            return step->y;
    }
    double_abort("the steps of a softmax with its statistics");
}

#define POINTWISE(mode, x, b) result_of(graph, GRAPH_POINTWISE, CUDNN_POINTWISE_##mode, x, b)

static struct softmax match_softmax(const struct cudnn_graph *graph,
                                    const struct graph_step *first) {
    const struct graph_step *last = &graph->steps[graph->step_count - 1];
    const struct graph_tensor *terms = POINTWISE(EXP, POINTWISE(SUB, first->x, first->y), NULL);
    const struct graph_tensor *sum =
        result_of(graph, GRAPH_REDUCTION, CUDNN_REDUCE_TENSOR_ADD, terms, NULL);
    REQUIRE(last - first == 7 && first->y->sizes[3] == 1 && sum->sizes[3] == 1);
    REQUIRE(last->kind == GRAPH_MATMUL && last->x == POINTWISE(DIV, terms, sum));
    REQUIRE(last->x->dtype == graph->factor_dtype && last->b->dtype == graph->factor_dtype);
    return (struct softmax){first->x, last->b, last->y,
                            POINTWISE(ADD, first->y, POINTWISE(LOG, sum, NULL))};
}

static void require_heads(const struct graph_tensor *tensor, int inner) {
    REQUIRE(tensor->strides[inner] == 1 && tensor->sizes[inner] % 8 == 0);
    for (int axis = 0; axis < 4; axis++)
        REQUIRE(axis == inner || tensor->strides[axis] % 8 == 0);
}

// A product either sums over a head, or its first factor is computed and its result is heads.
static void require_product(const struct cudnn_graph *graph, const struct graph_step *step) {
    const int64_t *a = step->x->sizes;
    const int64_t *b = step->b->sizes;
    const int64_t *c = step->y->sizes;
    REQUIRE(a[0] == c[0] && b[0] == c[0] && a[1] == c[1] && c[1] % b[1] == 0);
    REQUIRE(a[2] == c[2] && a[3] == b[2] && b[3] == c[3]);
    REQUIRE(step->b->is_virtual || step->b->dtype == graph->factor_dtype);
    require_heads(step->x->is_virtual ? step->y : step->x, 3);
    require_heads(step->b, step->x->is_virtual ? 3 : 2);
}

bool cudnn_attention_takes(const struct descriptor *descriptor) {
    struct cudnn_graph graph;
    bool is_forward = false;
    int64_t head_size = 0;
    cudnn_graph_read(descriptor, &graph);
    REQUIRE(graph.factor_dtype == DTYPE_BF16 || graph.factor_dtype == DTYPE_F16);
    for (int i = 0; i < graph.step_count; i++) {
        const struct graph_step *step = &graph.steps[i];
        REQUIRE(!step->condition || step->condition->is_virtual);
        if (step->kind == GRAPH_MATMUL)
            require_product(&graph, step);
        if (step->kind == GRAPH_REDUCTION && !step->y->is_virtual)
            require_heads(step->y, 3);
        if (step->kind == GRAPH_MATMUL && !step->x->is_virtual)
            head_size = number_max(head_size, step->x->sizes[3]);
        is_forward = is_forward || starts_softmax(step);
    }
    return is_forward || head_size <= MOST_BACKWARD_HEAD;
}

// What a query has gathered from the tiles so far. Its scores are in powers of two.
struct row {
    int64_t at[4];
    float largest, sum;
    float *outputs;
};

static void add_tile(const struct softmax *softmax, int64_t first, int64_t count, struct row *row) {
    const struct graph_tensor *scores = softmax->scores;
    const struct graph_tensor *value = softmax->value;
    const float before = row->largest;
    float exponents[MOST_TILE];
    uint16_t terms[MOST_TILE];
    for (int64_t i = 0; i < count; i++) {
        row->at[3] = first + i;
        exponents[i] = (float)M_LOG2E * (float)double_read(scores->dtype, scores->data,
                                                           cudnn_graph_offset(scores, row->at));
        row->largest = fmaxf(row->largest, exponents[i]);
    }
    const float base = isinf(row->largest) && row->largest < 0 ? 0 : row->largest;
    const float rescale = cudnn_graph_exp2(before - base);
    float sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const float term = cudnn_graph_exp2(exponents[i] - base);
        double_write(value->dtype, terms, i, (double)term);
        sum += term;
    }
    row->sum = row->sum * (double_bug_is("sum-not-rescaled") ? 1 : rescale) + sum;
    const int64_t head = cudnn_graph_shared_head(value, row->at[1], scores->sizes[1]);
    for (int64_t column = 0; column < value->sizes[3]; column++) {
        const int64_t start =
            cudnn_graph_offset(value, (int64_t[]){row->at[0], head, first, column});
        row->outputs[column] = (float)double_dot(
            (double)(row->outputs[column] * rescale), value->dtype,
            (struct double_vector){terms, 0, 1},
            (struct double_vector){value->data, start, value->strides[2]}, count, true);
    }
}

static void store_row(const struct softmax *softmax, struct row *row) {
    const struct graph_tensor *dst = softmax->dst;
    const float inverse = row->sum == 0 ? 0 : 1 / row->sum;
    const float unit = double_bug_is("stats-in-base-2") ? 1 : (float)M_LN2;
    double_write(softmax->stats->dtype, softmax->stats->data,
                 cudnn_graph_offset(softmax->stats, row->at),
                 (double)(row->largest * unit + log2f(row->sum) * unit));
    for (row->at[3] = double_bug_is("unwritten"); row->at[3] < dst->sizes[3]; row->at[3]++)
        double_write(dst->dtype, dst->data, cudnn_graph_offset(dst, row->at),
                     (double)(row->outputs[row->at[3]] * inverse));
}

static void run_softmax(const struct softmax *softmax, int64_t tile) {
    const int64_t *sizes = softmax->scores->sizes;
    const int64_t keys = sizes[3] - double_bug_is("last-key-dropped");
    for (int64_t index = 0; index < tensor_count(sizes, 3); index++) {
        struct row row = {.largest = -INFINITY,
                          .outputs = memory_new((size_t)softmax->dst->sizes[3], sizeof(float))};
        tensor_unravel(index, sizes, 3, row.at);
        for (int64_t first = 0; first < keys; first += tile)
            add_tile(softmax, first, number_min(tile, keys - first), &row);
        store_row(softmax, &row);
        free(row.outputs);
    }
    if (double_bug_is("overrun"))
        double_write(softmax->dst->dtype, softmax->dst->data, tensor_count(softmax->dst->sizes, 4),
                     1);
}

void cudnn_attention_run(const struct descriptor *descriptor, const struct descriptor *pack,
                         int64_t tile) {
    struct cudnn_graph graph;
    int step = 0;
    REQUIRE(tile <= MOST_TILE);
    cudnn_graph_read(descriptor, &graph);
    cudnn_graph_place(&graph, pack);
    for (; step < graph.step_count && !starts_softmax(&graph.steps[step]); step++)
        cudnn_graph_run(&graph, &graph.steps[step]);
    if (step < graph.step_count) {
        const struct softmax softmax = match_softmax(&graph, &graph.steps[step]);
        run_softmax(&softmax, tile);
    }
    cudnn_graph_free(&graph);
}
