// What an op is made of, and the calls that go through it. src/ops has the ops themselves.
#pragma once

#include "problem/option.h"
#include "problem/outcome.h"
#include "problem/signature.h"
#include "problem/syntax.h"

struct datagen;
struct description;
struct dice;
struct editor;
struct node_problem;
struct operands;
struct propagation;
struct references;
struct translation;
struct work;

// How an op sums, which decides the magnitudes of its test data.
struct summation {
    const char *source,
        *weights; // the ports of the two factors, whatever they are in a backward pass
    double terms; // in an average output
    // The weights as runs of `length` elements, `stride` apart, each of which goes into one sum.
    int64_t length, stride;
    int channel_axis; // of the output
    int source_axis;  // along which src is summed
};

// A mistake that kernels of an op are known to make, and that its reference can make on purpose.
struct mistake {
    const char *diagnosis; // its name in reports
    const char *advice;
    bool is_loose; // it would also fit the mistakes before it, so those come first
};

// The ways in which --precision can quantise a case, as bits.
enum {
    QUANTIZES_SRC_AND_WEIGHTS = 1,
    QUANTIZES_WEIGHTS_ALONE = 2,
    QUANTIZES_WITH_ZERO_POINTS = 4,
};

// For an op's `params`. It does not compile if the struct is too large for a problem.
#define PARAMS(name)                                                                               \
    { #name, sizeof(char[sizeof(struct name) <= PARAMS_SIZE ? (int)sizeof(struct name) : -1]) }

struct op {
    const char *name; // users know it as the driver --NAME
    const char *summary;
    const char *example;     // a descriptor
    const char *csv_columns; // this op's part of --perf-template=csv

    const struct port *ports;        // ends with an empty row
    const struct op_option *options; // in the order of a sweep, slowest first, as benchdnn has it
    struct {
        const char *name;
        size_t size;
    } params; // the op's own struct in a problem, if it has one

    const struct syntax *syntax; // NULL for a driver of benchdnn's that dnnprobe does not have
    enum window_kind window_kind;
    bool has_implied_bias; // the directions FWD_B and BWD_WB give it one
    bool converts;         // between types, so that --precision leaves such a case alone
    bool is_graph;         // its cases are graphs of other ops, and no primitives

    // Checks that the shapes are consistent, and lists the tensors.
    bool (*declare)(const struct problem *problem, struct signature *signature,
                    struct error *error);

    // Names the dimensions of an output, in the singular, for messages.
    void (*name_axes)(const struct argument *output, const char *names[MAX_RANK]);

    // Gives every input a fill rule, from the range that is wanted of the output.
    void (*choose_data)(const struct datagen *datagen);

    // Adds the reference of every output, so that they can share their work. False if there is no
    // memory.
    bool (*reference)(const struct operands *operands, struct references *references);

    // Writes a well-formed case, which mostly has a kernel, to the dice's line. `fuzz` adds
    // strides, the kernel, and the modes that ops share.
    void (*random_case)(struct dice *dice);

    // All that follows is optional.

    // Change the rules that `choose_data` has set for the exact pass: see data/ties.h and
    // data/edges.h.
    void (*choose_ties)(const struct datagen *datagen);
    void (*choose_edges)(const struct datagen *datagen);

    // Writes a random backward pass, for an op whose random_case has none.
    void (*random_gradient)(struct dice *dice);

    // How many shares of `fuzz`'s cases it gets beyond the one of every op, if its kernels have
    // many more paths.
    int extra_random_shares;

    // Gives a case the one spelling that it has among its equals, and may set a warning.
    void (*normalize)(struct problem *problem, struct error *warning);

    // Whether the case needs something that dnnprobe lacks. If so, it fills the outcome, and
    // `declare` lists no tensors.
    bool (*is_unsupported)(const struct problem *problem, struct outcome *outcome);

    // For an op that sums products. Operations are multiplications and additions, as benchdnn
    // counts them.
    double (*operations)(const struct problem *problem);
    struct summation (*summation)(const struct problem *problem);

    // For an op that has weights: how --precision can quantise them; 0 if this case has none.
    unsigned (*quantizable)(const struct problem *problem);

    // Takes away what a right kernel may leave out, such as elements that a stride skips. An op
    // with operations but no summation also says which types it multiplies. See problem/work.h.
    void (*trim_work)(const struct problem *problem, const struct signature *signature,
                      struct work *work);

    // How often a plain kernel visits each element, if that is more than once.
    double (*taps)(const struct problem *problem);

    // The share of an output's elements that can be other than zero, if the shapes may leave some
    // without any term.
    double (*live_share)(const struct problem *problem, const struct signature *signature,
                         const struct argument *output);

    // Makes a copy of a case the one for which a framework packs the weights. Without it,
    // --prepack-mb replaces the minibatch.
    void (*assume_at_packing)(struct problem *packing);

    // The primitives that a verbose log has for this op, and how one of their calls becomes a case.
    const char *log_names[4];
    bool (*from_log)(struct translation *translation);

    // Makes a problem of a graph's node whose kind names this op: see graph/node_problem.h.
    bool (*from_node)(struct node_problem *work, struct error *error);

    // The diagnosis of a wrong result tries each, with its index as the operands' `mistake`. Row 0
    // stands for none and is empty, and so is the row that ends the list.
    const struct mistake *mistakes;

    // For an op that has `from_node`: widens a result's bounds by what the errors of its inputs can
    // do. See ref/propagation.h. False if there is no memory.
    bool (*propagate)(const struct propagation *propagation);

    // For plug-ins: adds the parameters that only its descriptor has, and the features of its
    // shapes that a kernel must claim. See problem/description.h.
    void (*describe)(const struct problem *problem, const struct signature *signature,
                     struct description *description);

    // Offers `explain` the changes that only this op has.
    void (*suggest)(struct editor *editor);

    // For `shrink`: takes the part with this index out of a case. False if there is no such part.
    bool (*simplify)(struct problem *problem, int index);
};

// The op that stands for a logged call which no other op can spell. Its cases are skipped.
#define OP_LOGGED "logged"

// A problem of this op, with every option at its default and no descriptor. It is valid until the
// next call, and not for parallel code.
const struct problem *op_defaults(const struct op *op);

// Makes `problem` a copy of op_defaults.
void op_start_problem(const struct op *op, struct problem *problem);

// 0 for an op that counts none.
double op_operations(const struct problem *problem);

// For an op that has only forward directions and BWD_D.
bool op_has_direction(const struct problem *problem, struct error *error);

// Whether the case needs something that dnnprobe does not have. If so, it fills the outcome.
bool op_is_unsupported(const struct problem *problem, struct outcome *outcome);

// Roughly how many steps a plain kernel takes for a valid problem, also where `operations` is 0.
double op_estimate_cost(const struct problem *problem);

// Empties the signature, and has the problem's op fill it, unless the case is unsupported. Release
// it with signature_free, even after a failure.
bool op_declare(const struct problem *problem, struct signature *signature, struct error *error);

// Whether that would succeed.
bool op_is_valid(const struct problem *problem, struct error *error);

static inline bool op_has_port(const struct op *op, const char *port) {
    return port_find(op->ports, port) != NULL;
}
