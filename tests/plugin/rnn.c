// Recurrent networks. The forward pass is recorded, and the gradients come from playing it back.
#include <stdio.h>

#include "work.h"

// A value, with the slope of the loss along it.
struct node {
    double value, gradient;
};

// How one node depends on an earlier one.
struct edge {
    struct edge *previous;
    struct node *to, *from;
    double slope;
};

struct network {
    const struct work *work;
    struct node **nodes; // of each array
    bool is_recorded;
    struct edge *last, *spare_edges;
    struct node *spare_nodes;
    int64_t edges_left, nodes_left;
    uint32_t state_type;
    double scale, shift; // of int8 states
    int64_t G, SLC, SIC, DHC, DIC;
    int64_t layer; // counts directions too
};

enum { BATCH = 4096 };

static struct node *new_node(struct network *net, double value) {
    if (net->nodes_left == 0)
        net->spare_nodes = allocate(net->nodes_left = BATCH, sizeof *net->spare_nodes);
    struct node *node = &net->spare_nodes[--net->nodes_left];
    node->value = value;
    return node;
}

static struct node *depend(struct network *net, struct node *to, struct node *from, double slope) {
    if (!net->is_recorded)
        return to;
    if (net->edges_left == 0)
        net->spare_edges = allocate(net->edges_left = BATCH, sizeof *net->spare_edges);
    struct edge *edge = &net->spare_edges[--net->edges_left];
    *edge = (struct edge){net->last, to, from, slope};
    net->last = edge;
    return to;
}

static struct node *function(struct network *net, const char *name, struct node *x, double alpha,
                             double beta) {
    const struct point point = unary(name, x->value, alpha, beta);
    return depend(net, new_node(net, point.value), x, point.slope);
}

// Adds a product to a sum that nothing depends on yet.
static struct node *add_product(struct network *net, struct node *sum, struct node *a,
                                struct node *b) {
    sum->value += a->value * b->value;
    return depend(net, depend(net, sum, a, b->value), b, a->value);
}

static struct node *product(struct network *net, struct node *a, struct node *b) {
    return add_product(net, new_node(net, 0), a, b);
}

// NULL for a tensor that the case lacks.
static struct node *nodes_of(const struct network *net, const char *name) {
    const struct array *array = array_find(net->work, name);
    return array ? net->nodes[array - net->work->arrays] : NULL;
}

// Those of the current layer.
static struct node *weights_of(const struct network *net, const char *name) {
    const struct array *array = array_find(net->work, name);
    return array ? nodes_of(net, name) + net->layer * array_span(array, 2, array->rank) : NULL;
}

static struct node *add_column(struct network *net, struct node *sum, struct node *const *x,
                               int64_t count, struct node *column, int64_t step) {
    for (int64_t k = 0; k < count; k++)
        add_product(net, sum, x[k], column + k * step);
    return sum;
}

// A gate's bias, and its sums over those of x and h that are given.
static struct node *gate(struct network *net, int64_t bias, int64_t column, struct node *const *x,
                         struct node *const *h) {
    const int64_t step = net->G * net->DHC;
    struct node *sum = function(net, "linear", weights_of(net, "bias") + bias, 1, 0);
    add_column(net, sum, x, x ? net->SLC : 0, weights_of(net, "wei_layer") + column, step);
    return add_column(net, sum, h, h ? net->SIC : 0, weights_of(net, "wei_iter") + column, step);
}

static struct node *as_state(struct network *net, struct node *x) {
    const double code = type_round(net->state_type, x->value * net->scale + net->shift, 0.5);
    return depend(net, new_node(net, (code - net->shift) / net->scale), x, 1);
}

static struct node **new_row(int64_t count) {
    return allocate(count, sizeof(struct node *));
}

static struct node **vanilla(struct network *net, struct node **x, struct node **h) {
    const char *name = has_text(net->work, "activation", "RELU")   ? "relu"
                       : has_text(net->work, "activation", "TANH") ? "tanh"
                                                                   : "logistic";
    struct node **y = new_row(net->DHC);
    for (int64_t i = 0; i < net->DHC; i++)
        y[i] = function(net, name, gate(net, i, i, x, h), number_of(net->work, "alpha"), 0);
    return y;
}

static struct node **lstm(struct network *net, struct node **x, struct node **h, struct node **c) {
    struct node *peephole = weights_of(net, "wei_peephole");
    struct node *projection = weights_of(net, "wei_proj");
    struct node **y = new_row(net->DHC), **projected = new_row(net->DIC);
    for (int64_t i = 0; i < net->DHC; i++) {
        struct node *gates[4];
        for (int64_t g = 0; g < 4; g++) {
            gates[g] = gate(net, g * net->DHC + i, g * net->DHC + i, x, h);
            if (g == 3)
                c[i] = add_product(net, product(net, gates[1], c[i]), gates[0], gates[2]);
            if (peephole && g != 2)
                add_product(net, gates[g], c[i], peephole + (g == 3 ? 2 : g) * net->DHC + i);
            gates[g] = function(net, g == 2 ? "tanh" : "logistic", gates[g], 0, 0);
        }
        y[i] = product(net, gates[3], function(net, "tanh", c[i], 0, 0));
        y[i] = projection ? as_state(net, y[i]) : y[i];
    }
    for (int64_t i = 0; projection && i < net->DIC; i++)
        projected[i] = add_column(net, new_node(net, 0), y, net->DHC, projection + i, net->DIC);
    return projection ? projected : y;
}

static struct node **gru(struct network *net, struct node **x, struct node **h,
                         struct node *attention) {
    const bool resets_last = strstr(dnnprobe_text(net->work->call, "alg"), "LBR");
    const int64_t DHC = net->DHC;
    struct node **y = new_row(DHC), **reset = new_row(DHC);
    for (int64_t i = 0; i < DHC; i++) {
        reset[i] = function(net, "logistic", gate(net, DHC + i, DHC + i, x, h), 0, 0);
        reset[i] = resets_last ? reset[i] : product(net, reset[i], h[i]);
    }
    for (int64_t i = 0, last = 2 * DHC; i < DHC; i++, last++) {
        struct node *update = function(net, "logistic", gate(net, i, i, x, h), 0, 0);
        struct node *sum = gate(net, last, last, x, resets_last ? NULL : reset);
        if (resets_last)
            add_product(net, sum, reset[i], gate(net, last + DHC, last, NULL, h));
        if (attention)
            update = product(net, update, function(net, "linear", attention, -1, 1));
        struct node *candidate = function(net, "tanh", sum, 0, 0);
        struct node *rest = function(net, "linear", update, -1, 1);
        y[i] = add_product(net, product(net, update, h[i]), rest, candidate);
    }
    return y;
}

// A row of an input, or zeros if the case lacks it.
static struct node **read_row(struct network *net, const char *name, int64_t row, int64_t count) {
    struct node *all = nodes_of(net, name);
    struct node **nodes = new_row(count);
    for (int64_t i = 0; i < count; i++)
        nodes[i] = all ? all + row * count + i : new_node(net, 0);
    return nodes;
}

static bool is_int8(const struct array *array) {
    return array->tensor->type == DNNPROBE_S8 || array->tensor->type == DNNPROBE_U8;
}

static struct array *gradient_of(const struct work *work, const char *name) {
    char whole[64];
    snprintf(whole, sizeof whole, "diff_%s", name);
    return array_find(work, whole);
}

// Adds a row to an output, if the case has it, and takes in that row's gradient.
static void add_row(struct network *net, const char *name, int64_t first, struct node **nodes,
                    int64_t count) {
    const struct array *output = array_find(net->work, name);
    const struct array *gradient = gradient_of(net->work, name);
    for (int64_t i = 0; output && i < count; i++) {
        const double x = nodes[i]->value;
        output->at[first + i] += is_int8(output) ? x * net->scale + net->shift : x;
        nodes[i]->gradient += gradient ? gradient->at[first + i] : 0;
    }
}

// Replaces each step of one row's sequence by the layer's state there.
static void run_layer(struct network *net, struct node ***sequence, int64_t n, bool is_reversed) {
    const int64_t *dims = array_find(net->work, "src_layer")->dims;
    const int64_t T = dims[0], N = dims[1], state = net->layer * N + n;
    struct node *attention = nodes_of(net, "attention");
    struct node **h = read_row(net, "src_iter", state, net->SIC);
    struct node **c = read_row(net, "src_iter_c", state, net->DHC);
    for (int64_t i = 0; i < net->SIC; i++)
        h[i] = as_state(net, h[i]);
    for (int64_t step = 0; step < T; step++) {
        const int64_t t = is_reversed ? T - 1 - step : step;
        h = net->G == 1   ? vanilla(net, sequence[t], h)
            : net->G == 4 ? lstm(net, sequence[t], h, c)
                          : gru(net, sequence[t], h, attention ? attention + step * N + n : NULL);
        for (int64_t i = 0; i < net->DIC; i++)
            h[i] = as_state(net, h[i]);
        sequence[t] = h;
    }
    add_row(net, "dst_iter", state * net->DIC, h, net->DIC);
    add_row(net, "dst_iter_c", state * net->DHC, c, net->DHC);
}

static void load_nodes(struct network *net) {
    const struct dnnprobe_call *call = net->work->call;
    net->nodes = new_row(call->tensor_count);
    for (int i = 0; i < call->tensor_count; i++) {
        const struct array *array = &net->work->arrays[i];
        const char *name = array->tensor->name;
        const struct dnnprobe_parameter *scales = dnnprobe_find_parameter(
            call, strcmp(name, "wei_proj") == 0 ? "wei_proj_scales" : "wei_scales");
        net->nodes[i] = allocate(array->count, sizeof(struct node));
        for (int64_t j = 0; j < array->count; j++) {
            const double x = array->at[j];
            net->nodes[i][j].value = !is_int8(array)  ? x
                                     : name[0] == 'w' ? x / scales->numbers[j % scales->count]
                                                      : (x - net->shift) / net->scale;
        }
    }
}

// The gradients of the weights and the bias are added to what is there, unless the flag is O.
static void write_gradients(const struct network *net) {
    for (const struct edge *edge = net->last; edge; edge = edge->previous)
        edge->from->gradient += edge->to->gradient * edge->slope;
    for (int i = 0; i < net->work->call->tensor_count; i++) {
        const char *name = net->work->call->tensors[i]->name;
        struct array *gradient = gradient_of(net->work, name);
        if (!gradient || !(gradient->tensor->flags & DNNPROBE_OUTPUT))
            continue;
        if (strchr("wb", name[0]) && !has_flag(net->work, 'O'))
            *gradient = array_load(gradient->tensor);
        for (int64_t j = 0; j < gradient->count; j++)
            gradient->at[j] += net->nodes[i][j].gradient;
    }
}

void compute_rnn(struct work *work) {
    const struct array *src = array_find(work, "src_layer"), *dst = array_find(work, "dst_layer");
    const int64_t *wei = array_find(work, "wei_layer")->dims;
    const struct array *projection = array_find(work, "wei_proj");
    const int64_t T = src->dims[0], N = src->dims[1], L = wei[0], D = wei[1];
    struct network net = {.work = work,
                          .is_recorded = has_text(work, "prop", "BWD_DW"),
                          .state_type = src->tensor->type,
                          .scale = number_of(work, "data_scale"),
                          .shift = number_of(work, "data_shift"),
                          .G = wei[3],
                          .SLC = wei[2],
                          .SIC = array_find(work, "wei_iter")->dims[2],
                          .DHC = wei[4],
                          .DIC = projection ? projection->dims[3] : wei[4]};
    load_nodes(&net);
    struct node ***sequence = allocate(T, sizeof *sequence);
    for (int64_t pass = 0; pass < D * N; pass++) {
        const int64_t d = pass / N, n = pass % N;
        for (int64_t t = 0; t < T; t++)
            sequence[t] = read_row(&net, "src_layer", t * N + n, net.SLC);
        for (net.layer = d; net.layer < L * D; net.layer += D)
            run_layer(&net, sequence, n, d || has_text(work, "direction", "right2left"));
        for (int64_t t = 0; t < T; t++)
            add_row(&net, "dst_layer",
                    (t * N + n) * dst->dims[2] +
                        (has_text(work, "direction", "sum") ? 0 : d * net.DIC),
                    sequence[t], net.DIC);
    }
    write_gradients(&net);
}
