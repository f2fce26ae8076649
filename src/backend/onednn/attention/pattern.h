// The pieces from which attention's graphs are built. An int is a place among the graph's tensors.
//
// Where several heads share their keys and values, every tensor has five dimensions:
// batch x kv_heads x group x rows x columns, with a group of 1 for what is shared.
#pragma once

#include "backend/onednn/graph/lowering.h"
#include "ops/sdpa/sdpa.h"

struct pattern {
    struct lowering *lowering;
    struct graph *graph;
    const struct signature *signature;
    const struct sdpa_params *params;
    struct sdpa_geometry geometry;
    int rank;           // 4 or 5
    bool stays_unfused; // the ops after the scores will match none of the library's patterns
};

// Gives the lowering an empty graph. False, with a skip, for a case that no graph can express.
bool pattern_start(struct pattern *pattern, struct lowering *lowering,
                   const struct problem *problem, const struct signature *signature,
                   struct outcome *outcome);

static inline struct graph_tensor *pattern_tensor(const struct pattern *pattern, int tensor) {
    return &pattern->graph->tensors[tensor];
}

// The argument of a port, as a tensor that is made on the first call. -1 if the case has none.
int pattern_input(struct pattern *pattern, const char *port);

// Makes a node's result the argument of a port, whose layout it takes. It is converted first if its
// type is another. `is_transposed` says that it has the argument's last two axes swapped.
void pattern_output(struct pattern *pattern, int tensor, const char *port, bool is_transposed);

// Whether pattern_input gives the key as keys x head_size. Frameworks pass it so, with transpose_b,
// and that is done here for the layouts that they have.
bool pattern_swaps_key(const struct pattern *pattern);

int pattern_literal(struct pattern *pattern, enum dtype dtype, double value, bool is_host_scalar);

// Adds a node, and returns its row-major result. It takes over the attributes, which may be NULL.
// Inputs of -1 at the end are left out.
int pattern_node(struct pattern *pattern, const char *kind, json_t *attributes, const int *inputs,
                 int input_count, enum dtype dtype, struct shape shape);

// The same for two inputs that are broadcast against each other.
int pattern_binary(struct pattern *pattern, const char *kind, int first, int second,
                   enum dtype dtype);

// A MatMul, with the conversions around it that its types need.
int pattern_product(struct pattern *pattern, int first, bool transposes_first, int second,
                    bool transposes_second, enum dtype dtype);

// The tensor itself if it has the type. `cause` completes "a type is converted, since".
int pattern_convert(struct pattern *pattern, int tensor, enum dtype dtype, const char *cause);

// The key or the value as its product reads it, so dequantised if need be.
int pattern_stored(struct pattern *pattern, enum sdpa_tensor tensor);

// The tensor times, or over, the case's scale. The tensor itself if there is none.
int pattern_scale(struct pattern *pattern, int tensor);

// The scaled and masked scores, which the softmax reads.
int pattern_scores(struct pattern *pattern);
