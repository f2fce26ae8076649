// How the errors of an op's inputs reach its outputs, for an op inside a graph. An op's reference
// gives the value and the op's own error for exact inputs, and its `propagate` widens that with the
// means that are here. docs/graph-checking.md has the rules.
#pragma once

#include "ref/bounded.h"
#include "ref/references.h"

struct propagation {
    const struct operands *operands;     // the middles of the inputs
    const struct references *references; // built from them
    const struct bounded *inputs;        // by place in the signature
    int output;                          // the place of the result
    struct bounded *result;
    // For the two factors of a sum of products, source first: its errors meet random signs there.
    bool cancels[2];
    bool is_independent; // the errors of a binary op's two inputs are not correlated
    bool is_whole;       // the op computes in integers
};

// Sets the result to the value and the error that the op's reference gives.
void propagation_start(const struct propagation *propagation);

// An input, or NULL if the problem has none.
const struct bounded *propagation_input(const struct propagation *propagation, const char *port,
                                        int index);

// Whether every input is exact.
bool propagation_is_exact(const struct propagation *propagation);

// Adds the radius and the deviation of `inherited` to those of an element of the result.
static inline void propagation_widen(const struct propagation *propagation, int64_t index,
                                     struct uncertain inherited) {
    bounded_set(propagation->result, index,
                uncertain_widened(bounded_get(propagation->result, index), inherited));
}

// For errors whose way through the op is not known: nothing can be said of the result.
void propagation_give_up(const struct propagation *propagation);

// Element-wise ops. A rule gets an element of the result and those of the inputs, which may be
// broadcast, and returns the new result. An input that is NULL reads as an exact 0.
enum { MOST_MAPPED_INPUTS = 5 };
struct element_map {
    struct uncertain (*rule)(const void *context, struct uncertain own,
                             const struct uncertain *inputs);
    const void *context;
    const struct bounded *inputs[MOST_MAPPED_INPUTS];
    // Optional: the same rule as a loop that vectorises. False if it has left the run to `rule`.
    bool (*run_rule)(const void *context, int64_t count, struct uncertain_run *own,
                     const struct uncertain_run *const *inputs);
};
void propagation_map(const struct propagation *propagation, const struct element_map *map);

// All that follows runs the op's own reference on errors in place of values, and is false if there
// is no memory.

// For an op with |f(x + e) - f(x)| <= f(|e|), such as a copy, a sum with positive weights, a
// maximum or a norm. `problem` is that of the f on the right. The input at the place `fixed`, if
// that is not -1, is no part of x and must be exact.
bool propagation_subadditive(const struct propagation *propagation, const struct problem *problem,
                             int fixed);

// These two can be an op's `propagate`: the same for its own problem and all inputs, and the rule
// for an op that has a `summation`.
bool propagate_linear(const struct propagation *propagation);
bool propagate_products(const struct propagation *propagation);
