// What a call's line says of its part in a model, whether or not an op can replay it.
#pragma once

#include "log/record.h"

enum { MOST_WEIGHTS = 4 }; // those of an LSTM with a peephole and a projection

enum { SIZE_QUERIES, SIZE_KEYS, SIZE_HEAD, SIZE_VALUE, ATTENTION_SIZES };

// Digests that find one tensor again in another line.
struct tensor_marks {
    uint64_t sizes;
    uint64_t whole; // with the type and the layout; 0 if the call's src has the same
};

struct call_traits {
    uint64_t request; // a digest of what the application asked for, whichever kernel answers
    uint64_t kernel;  // a digest of the call without its tensors and sizes
    bool has_runtime_sizes;
    bool is_on_gpu;
    bool is_backward;
    bool is_product;   // a matmul, an inner product, or a fusion of such
    int64_t matrix[3]; // M, K and N of a matmul that has weights; else 0

    // A batch of matrices does not count as weights: in attention, those are activations.
    struct tensor_marks weights[MOST_WEIGHTS];
    int weight_count;
    double weight_bytes;
    uint64_t layer; // a digest that calls share if they could have the same weights; 0 for none

    bool is_attention;
    bool may_be_step; // of a partition's attention
    bool is_graph_op; // a step that is no primitive
    bool is_batched;  // its first tensor has more than two dimensions
    // Those of attention; for a step, M, N and K, or the last two of its first tensor, and zeros.
    int64_t sizes[ATTENTION_SIZES];

    bool is_reorder;
    struct tensor_marks output;
    bool is_vector;
    bool makes_weights; // the output has a layout that only weights have

    // A kernel may try out another primitive on the same weights, which the log shows only if that
    // declines. These are digests of the call as such a try, and of the tries that it could make.
    uint64_t as_try, tries[4];
};

void traits_read(const struct log_record *record, struct call_traits *traits);
