// A graph of several operations in the double's cuDNN, read from its descriptors.
#pragma once

#include "cudnn_descriptors.h"

struct graph_tensor {
    int64_t identifier;
    enum dtype dtype; // u8 for booleans
    int64_t sizes[4], strides[4];
    bool is_virtual, is_by_value;
    void *data;
};

enum graph_kind { GRAPH_POINTWISE, GRAPH_MATMUL, GRAPH_REDUCTION, GRAPH_RESHAPE };

struct graph_step {
    enum graph_kind kind;
    int mode;     // pointwise, or of a reduction
    int64_t axis; // of an index
    struct graph_tensor *x, *b, *condition, *y;
};

struct cudnn_graph {
    struct graph_tensor tensors[2 * MOST_ELEMENTS];
    struct graph_step steps[MOST_ELEMENTS];
    int tensor_count, step_count;
    enum dtype factor_dtype; // to which the factors of every product are rounded
};

void cudnn_graph_read(const struct descriptor *descriptor, struct cudnn_graph *graph);

// Gives the tensors the variant pack's memory, and the virtual ones their own until it is freed.
void cudnn_graph_place(struct cudnn_graph *graph, const struct descriptor *pack);
void cudnn_graph_free(struct cudnn_graph *graph);

// Computes a step as its operation is documented. Products are those of tensor cores.
void cudnn_graph_run(const struct cudnn_graph *graph, const struct graph_step *step);

// An axis of size 1 is broadcast.
int64_t cudnn_graph_offset(const struct graph_tensor *tensor, const int64_t at[4]);

// The head of a second factor that serves this one of `heads`.
int64_t cudnn_graph_shared_head(const struct graph_tensor *factor, int64_t head, int64_t heads);

// exp2 as a GPU approximates it.
float cudnn_graph_exp2(float x);

// The flash-attention engines. The first aborts on a graph that breaks their documented rules.
bool cudnn_attention_takes(const struct descriptor *descriptor);
void cudnn_attention_run(const struct descriptor *descriptor, const struct descriptor *pack,
                         int64_t tile);
