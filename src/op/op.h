// The table of ops. An op is its language, its tensors, its cost and its reference.
#pragma once

#include "problem/driver.h"
#include "problem/framework.h"
#include "problem/outcome.h"
#include "ref/reference.h"

// How an op sums, which decides the magnitudes of its test data.
struct summation {
    enum role source, weights; // the two factors, whatever they are in a backward pass
    double terms;              // in an average output
    // The weights as runs of `length` elements, `stride` apart, each of which goes into one sum.
    int64_t length, stride;
    int channel_axis; // of the output
    int source_axis;  // along which src is summed
};

struct op {
    struct driver driver;

    // Checks that the shapes are consistent, and lists the tensors. An op that has `is_unsupported`
    // lists none where that holds.
    bool (*declare)(const struct problem *problem, struct signature *signature,
                    struct error *error);

    // Optional: whether the case needs something that dnnprobe lacks. If so, it fills the outcome.
    bool (*is_unsupported)(const struct problem *problem, struct outcome *outcome);

    // For an op that sums products; NULL for the others. Operations are multiplications and
    // additions, as benchdnn counts them.
    double (*operations)(const struct problem *problem);
    struct summation (*summation)(const struct problem *problem);

    // Names the dimensions of an output, in the singular, for messages.
    void (*name_axes)(const struct argument *output, const char *names[MAX_RANK]);

    // Builds the reference for one output. False if there is no memory.
    bool (*reference)(const struct operands *operands, enum role output,
                      struct reference *reference);
};

// The driver that stands for a logged call which no driver can spell. Its cases are skipped.
#define OP_LOGGED "logged"

int op_count(void);
const struct op *op_at(int index);

// The op with this name, or NULL. For another of benchdnn's drivers it is a row with only a name.
const struct op *op_find(const char *name);

static inline const struct op *op_of(const struct problem *problem) {
    return (const struct op *)problem->driver;
}

// Names the axes of a tensor of images: minibatch, channels, and up to three in space.
void op_name_image_axes(const struct argument *output, const char *names[MAX_RANK]);

// Names them by their places, for a tensor whose axes have no fixed meaning.
void op_name_axes_by_place(const struct argument *output, const char *names[MAX_RANK]);

// Broadcasts the first `count` axes of `dst`, which starts as src's shape, against another input's.
// An error calls an axis a `kind`, and that input `name`.
bool op_broadcast(struct shape *dst, const struct shape *other, int64_t count, const char *kind,
                  const char *name, struct error *error);

// 0 for an op that counts none.
double op_operations(const struct problem *problem);

// The share of an output's elements that can be other than zero. The shapes leave the rest without
// any term: between strides, in the padding, beside a window's maximum, or after an empty sum.
double op_live_share(const struct problem *problem, const struct signature *signature,
                     enum role output);

// For an op that has only forward directions and BWD_D.
bool op_has_direction(const struct problem *problem, struct error *error);

// Whether the case needs something that dnnprobe does not have. If so, it fills the outcome.
bool op_is_unsupported(const struct problem *problem, struct outcome *outcome);

// Roughly how many steps a plain kernel takes for a valid problem, also where `operations` is 0.
double op_estimate_cost(const struct problem *problem);

// Empties the signature, and has the problem's op fill it, unless the case is unsupported.
bool op_declare(const struct problem *problem, struct signature *signature, struct error *error);

// The same, for a case that is to run. Its signature keeps the graph, if it has one, so that the
// library, the data and the reference all get what was read once. Close it even after a failure.
bool op_open(const struct problem *problem, struct signature *signature, struct error *error);
void op_close(struct signature *signature);
