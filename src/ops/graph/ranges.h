// What the ops of a graph want of its tensors, so that every tensor stays in a useful range. Each
// op hands a request back from its output to its inputs.
#pragma once

#include "data/datagen.h"
#include "graph/node_problem.h"

// One axis of a dense tensor, in terms that a reshaping leaves alone. A length of 0 is none.
struct line {
    int64_t length, stride;
};

// Fills that are more than a range. They pass only through ops that move or convert values.
enum role {
    ROLE_VALUES,
    ROLE_CONSTANT, // `center`
    ROLE_MASK,     // added to scores
    ROLE_KEYS,     // of which the first and the last must matter
};

struct range_request {
    struct target target; // no deviation until a reader has stated one
    bool is_positive;     // a logarithm or a root follows
    bool is_weights;
    double terms;       // of the sums in which it is a factor, or 0
    double center;      // of an integer tensor
    double window_size; // how many of its values a maximum is taken of, or 0
    struct line paired; // weights whose signs should balance along this axis

    // Attention.
    enum role role;
    bool is_scores;      // a softmax follows
    struct line keys;    // the axis of that softmax, in scores, masks and keys
    bool takes_infinity; // minus infinity would reach the softmax as it is
    bool masks_rows;     // and a whole row of it has a defined result
    double gain;         // of the first and the last key
    double lean;         // the mean sign of queries; for keys, those two are then positive
};

// One request of an op: `after` is the request of its output.
struct asking {
    const struct datagen *datagen;
    const struct node_problem *work;
    int place;           // of an input in the problem's signature
    const double *sizes; // the likely root mean square of each tensor, or NULL if not yet known
    struct range_request after;
};

static inline struct range_request ranges_plain(double deviation, bool is_positive) {
    return (struct range_request){{deviation, deviation}, is_positive};
}

static inline struct range_request ranges_constant(double value) {
    return (struct range_request){{1, 1}, .center = value, .role = ROLE_CONSTANT};
}

struct range_request ranges_scaled(struct range_request request, double factor);

// The place in the graph of the tensor behind an argument, or -1.
int ranges_tensor(const struct node_problem *work, const char *port, int index);

// The axis of a shape that a line is, or -1.
int ranges_find_axis(const struct shape *shape, struct line line);

// The line of the input that becomes this line of an element-wise op's output.
struct line ranges_line_before(const struct asking *asking, struct line line);

// The request of each tensor, by its place. The caller frees it.
struct range_request *ranges_find(const struct datagen *datagen);
