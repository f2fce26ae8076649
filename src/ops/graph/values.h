// A graph's reference: its ops run one by one in f64, and each result carries how far a right
// kernel may be from it.
#pragma once

#include "graph/graph.h"
#include "ref/reference.h"

// Each element lies within `radius` of `middle`. An infinite radius means that nothing can be said.
struct bounded {
    struct tensor middle;
    struct tensor radius; // of f32; without data if all are 0
    bool is_borrowed;     // `middle` is one of the operands
};

// Builds the reference for the tensor at `place`, from the graph's inputs among the operands. False
// if there is no memory.
bool graph_values_reference(const struct graph *graph, const struct operands *operands, int place,
                            const struct tensor *output, struct reference *reference);

// The most memory that this holds at one time, beside the operands.
double graph_values_bytes(const struct graph *graph);

// The rest is shared by the files that compute the ops. Each is false if there is no memory.

static inline double bounded_bytes(const struct shape *shape) {
    return (double)shape_count(shape) * (sizeof(double) + sizeof(float));
}

bool bounded_create(struct bounded *value, const struct shape *shape);
void bounded_free(struct bounded *value);
void bounded_set(struct bounded *value, int64_t index, double middle, double radius);

static inline double bounded_radius(const struct bounded *value, int64_t index) {
    return value->radius.data ? (double)((const float *)value->radius.data)[index] : 0;
}

// An order lists, for each new axis, the old one.
bool bounded_permute(const struct bounded *value, const struct shape *order,
                     struct bounded *result);

// A pooling, a convolution or a matmul, through the reference of our own op.
bool graph_sums_compute(const struct graph *graph, const struct graph_node *node,
                        const struct operands *operands, const struct bounded *values,
                        struct bounded *result);

// The memory that this holds for a while, beside the node's inputs and its result.
double graph_sums_bytes(const struct graph *graph, const struct graph_node *node);
