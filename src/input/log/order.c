#include "input/log/order.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/vector.h"

// More calls than this are not explained by the equal layers of one pass.
enum { MOST_EQUAL_LAYERS = 256 };

// The limit where the system does not tell the size of its cache.
#define LARGEST_CACHE_BYTES 5e8

// The calls that could have the same weights, whatever their batch size and their layouts.
struct layer {
    int64_t calls;
    int64_t packings; // those of its calls whose weights a reorder had just written
    double bytes;
    double read_bytes; // the order's, after its latest call
};

// An op beside a reorder's latest call, and which of its own calls and its layer's that was.
struct neighbour {
    int node; // from 1; 0 for none
    int64_t call, layer_call;
};

struct node {
    struct logged_case *logged;
    struct call_traits traits;
    int64_t calls;
    int layer;        // from 1; 0 for none. For a reorder, that whose weights it last wrote
    int64_t packings; // how often a reorder's output became the next op's weights; both count it

    // For a reorder.
    int64_t first_op, last_op; // how many calls of ops had come before those of its own
    struct neighbour before, after;
    bool is_waiting;   // for the op after it
    bool is_parameter; // it has the sizes of that op's weights, or is a vector such as a bias
    int64_t late_calls, packed_before; // its calls since the log's `packed` was `packed_before`
};

struct order {
    struct node *nodes; // in the order of their first calls
    struct layer *layers;
    int count, layer_count;
    struct lookup by_number, by_layer; // a place, from 1
    int64_t op_calls;                  // of everything but reorders
    struct neighbour last_op;
    int *waiting; // the reorders since then
    int waiting_count;
    int64_t packed;    // calls of reorders into a layout of weights
    double read_bytes; // of the weights of all forward calls
    double gap_bytes;  // the most that were read from one call of a layer to the next
    int gap_layer;     // that layer, from 1
    int last_layer;    // of the latest call that has one
};

struct order *order_new(void) {
    return memory_new(1, sizeof(struct order));
}

void order_free(struct order *order) {
    lookup_free(&order->by_number);
    lookup_free(&order->by_layer);
    free(order->nodes);
    free(order->layers);
    free(order->waiting);
    free(order);
}

static int find_layer(struct order *order, const struct call_traits *traits) {
    int *place = lookup_at_digest(&order->by_layer, traits->layer);
    if (!*place) {
        order->layers = memory_make_room(order->layers, order->layer_count, sizeof *order->layers);
        order->layers[order->layer_count++] =
            (struct layer){.bytes = traits->is_backward ? 0 : traits->weight_bytes};
        *place = order->layer_count;
    }
    return *place;
}

static void add_reorder(struct order *order, int place) {
    struct node *reorder = &order->nodes[place - 1];
    reorder->first_op = reorder->calls == 1 ? order->op_calls : reorder->first_op;
    reorder->last_op = order->op_calls;
    reorder->before = order->last_op;
    reorder->after = (struct neighbour){0};
    if (!reorder->is_waiting)
        order->waiting[order->waiting_count++] = place;
    reorder->is_waiting = true;
    order->packed += reorder->traits.makes_weights;
    reorder->late_calls = reorder->packed_before == order->packed ? reorder->late_calls + 1 : 1;
    reorder->packed_before = order->packed;
}

// Says whether the op takes the reorder's output as weights.
static bool follow(struct node *reorder, const struct node *op) {
    const struct tensor_marks output = reorder->traits.output;
    bool packs = false;
    reorder->is_parameter |= reorder->traits.is_vector && op->layer;
    for (int i = 0; output.whole && i < op->traits.weight_count; i++) {
        reorder->is_parameter |= output.sizes == op->traits.weights[i].sizes;
        packs |= output.whole == op->traits.weights[i].whole;
    }
    reorder->packings += packs;
    reorder->layer = packs ? op->layer : reorder->layer;
    return packs;
}

static void add_op(struct order *order, int place) {
    struct node *op = &order->nodes[place - 1];
    bool is_packed = false;
    order->op_calls++;
    order->last_op = (struct neighbour){place, op->calls};
    if (op->layer) {
        struct layer *layer = &order->layers[op->layer - 1];
        order->read_bytes += layer->bytes;
        if (layer->calls && order->read_bytes - layer->read_bytes > order->gap_bytes) {
            order->gap_bytes = order->read_bytes - layer->read_bytes;
            order->gap_layer = op->layer;
        }
        order->last_layer = op->layer;
        layer->read_bytes = order->read_bytes;
        order->last_op.layer_call = ++layer->calls;
    }
    while (order->waiting_count) {
        struct node *reorder = &order->nodes[order->waiting[--order->waiting_count] - 1];
        reorder->is_waiting = false;
        reorder->after = order->last_op;
        is_packed |= follow(reorder, op);
    }
    op->packings += is_packed;
    if (op->layer)
        order->layers[op->layer - 1].packings += is_packed;
}

void order_add(struct order *order, int number, struct logged_case *logged,
               const struct call_traits *traits) {
    int *place = lookup_at_digest(&order->by_number, (uint64_t)number);
    if (!*place) {
        order->nodes = memory_make_room(order->nodes, order->count, sizeof *order->nodes);
        order->waiting = memory_make_room(order->waiting, order->count, sizeof *order->waiting);
        order->nodes[order->count++] =
            (struct node){logged, *traits, .layer = traits->layer ? find_layer(order, traits) : 0};
        *place = order->count;
    }
    order->nodes[*place - 1].calls++;
    if (traits->is_reorder)
        add_reorder(order, *place);
    else
        add_op(order, *place);
}

// A second pass would call the first layer and the last again. Without ops, it would pack all
// weights again.
static bool is_one_pass(const struct order *order, int64_t processes) {
    if (order->layer_count)
        return order->layers[0].calls <= processes ||
               order->layers[order->last_layer - 1].calls <= processes;
    for (int place = 0; place < order->count; place++) {
        const struct node *node = &order->nodes[place];
        if (!node->traits.is_reorder)
            return node->calls <= processes &&
                   order->nodes[order->last_op.node - 1].calls <= processes;
        if (!order->op_calls && node->traits.makes_weights && node->calls <= processes)
            return true;
    }
    return false;
}

// A model that packs its weights in its first pass has stopped by the second half of their calls.
static bool goes_on(const struct order *order, const struct node *reorder) {
    const struct node *after = reorder->after.node ? &order->nodes[reorder->after.node - 1] : NULL;
    if (after && after->layer && reorder->is_parameter)
        return 2 * reorder->after.layer_call > order->layers[after->layer - 1].calls;
    return !after || 2 * reorder->after.call > after->calls ||
           (!reorder->traits.makes_weights && reorder->before.call > 1 &&
            reorder->before.call == order->nodes[reorder->before.node - 1].calls);
}

static enum recurrence judge_reorder(const struct order *order, const struct node *reorder,
                                     bool has_one_pass) {
    const bool is_frequent = reorder->calls > MOST_EQUAL_LAYERS;
    if (reorder->calls == 1)
        return DONE_ONCE;
    // Without ops, setting up lasts until the last weights have been packed.
    if (!order->op_calls && reorder->late_calls > 1 && reorder->packed_before == order->packed)
        return RECURS;
    if (reorder->first_op == reorder->last_op)
        return is_frequent || (!order->op_calls && !has_one_pass) ? MAY_RECUR : DONE_ONCE;
    if (!goes_on(order, reorder))
        return DONE_ONCE;
    return has_one_pass && !is_frequent ? MAY_RECUR : RECURS;
}

// Weights that are packed again only now and then, as for each new batch size, just recur.
static bool packs_weights(const struct order *order, const struct node *reorder,
                          enum recurrence recurrence) {
    if (recurrence == DONE_ONCE || reorder->packings < 2)
        return recurrence == DONE_ONCE && reorder->packings;
    const struct layer *layer = &order->layers[reorder->layer - 1];
    return 2 * layer->packings >= layer->calls;
}

static int *matrix_at(struct lookup *matrices, int64_t m, int64_t k, int64_t n) {
    char key[72];
    text_format(key, sizeof key, "%" PRId64 " %" PRId64 " %" PRId64, m, k, n);
    return lookup_at(matrices, key);
}

// A matmul has no direction. In training, one of M x K by K x N comes with those of the gradients
// of both its inputs.
static bool has_matrix_gradients(const struct order *order) {
    struct lookup matrices = {0};
    bool has_gradients = false;
    for (int i = 0; i < order->count; i++) {
        const int64_t *sizes = order->nodes[i].traits.matrix;
        *matrix_at(&matrices, sizes[0], sizes[1], sizes[2]) = 1;
    }
    for (int i = 0; i < order->count && !has_gradients; i++) {
        const int64_t m = order->nodes[i].traits.matrix[0];
        const int64_t k = order->nodes[i].traits.matrix[1];
        const int64_t n = order->nodes[i].traits.matrix[2];
        has_gradients = m > 1 && k > 1 && n > 1 && m != k && m != n &&
                        *matrix_at(&matrices, m, n, k) &&
                        (*matrix_at(&matrices, k, m, n) || *matrix_at(&matrices, n, m, k));
    }
    lookup_free(&matrices);
    return has_gradients;
}

// A layer with too many calls in a pass is a loop over the same weights, as a decoder's is.
static double count_pass_bytes(const struct order *order, bool has_one_pass, int64_t processes) {
    const int64_t passes =
        has_one_pass || !order->gap_layer ? processes : order->layers[order->gap_layer - 1].calls;
    double bytes = 0;
    bool has_loop = false;
    for (const struct layer *at = order->layers; at && at < order->layers + order->layer_count;
         at++) {
        const double calls = (double)at->calls / (double)passes;
        has_loop |= calls > MOST_EQUAL_LAYERS;
        bytes += at->bytes * (calls > MOST_EQUAL_LAYERS ? 1 : calls);
    }
    return has_one_pass ? bytes : has_loop ? lesser(bytes, order->gap_bytes) : order->gap_bytes;
}

static void conclude_weights(const struct order *order, double pass_bytes,
                             struct logged_model *model) {
    double shared_bytes = 0;
    for (int i = 0; i < order->layer_count; i++)
        shared_bytes += order->layers[i].bytes;
    if (pass_bytes > model->pass_bytes) {
        model->pass_bytes = pass_bytes;
        model->shared_bytes = lesser(shared_bytes, pass_bytes);
    }
    for (int place = 0; place < order->count; place++) {
        const struct node *op = &order->nodes[place];
        if (!op->layer || op->traits.is_reorder || op->traits.is_backward || op->traits.is_on_gpu ||
            2 * op->packings > op->calls)
            continue;
        op->logged->weight_bytes = op->traits.weight_bytes;
        op->logged->has_cold_weights |=
            pass_bytes > (model->cache_bytes > 0 ? model->cache_bytes : LARGEST_CACHE_BYTES);
    }
}

void order_conclude(const struct order *order, int64_t processes, struct logged_model *model) {
    const bool has_one_pass = is_one_pass(order, processes);
    bool trains = has_matrix_gradients(order);
    bool has_matrices = false;
    for (int place = 0; place < order->count; place++) {
        const struct node *node = &order->nodes[place];
        struct logged_case *logged = node->logged;
        trains |= node->traits.is_backward;
        has_matrices |= node->traits.matrix[0] != 0;
        model->has_products |= node->traits.is_product;
        if (!node->traits.is_reorder)
            continue;
        const enum recurrence recurrence = judge_reorder(order, node, has_one_pass);
        logged->recurrence = recurrence > logged->recurrence ? recurrence : logged->recurrence;
        logged->packs_weights |= packs_weights(order, node, recurrence);
    }
    model->trains |= trains;
    // In training, the second input of a matmul may be an activation or a gradient.
    if (!trains || !has_matrices)
        conclude_weights(order, count_pass_bytes(order, has_one_pass, processes), model);
}
