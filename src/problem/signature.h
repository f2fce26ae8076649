// The tensors that a problem reads and writes: its op's own, and those of its attributes.
#pragma once

#include "problem/port.h"
#include "problem/problem.h"

struct argument {
    const struct port *port;
    int index;     // among the tensors of its port
    char name[32]; // "src", "wei_scale", "post_op_1"
    enum dtype dtype;
    struct shape shape;
    struct tag tag;       // in the letters a, b, c..., or "any"
    struct shape strides; // rank 0 unless they replace the tag
    int mask;             // for attributes: the dimensions along which it varies
    int runtime_mask;     // the dimensions that the library learns only at execution
    bool is_output;
    bool is_overwritten;                    // an input that lies in the first output's buffer
    struct quantization_entry quantization; // of scales or zero points, as the case states them
    struct tag held; // the plain layout in which the application holds it; empty for the kernel's
    struct encoding encoding; // of a sparse tensor; dnnprobe's own copy of it is dense
    bool is_on_host;          // a scalar that is passed by value
    bool is_accumulated;      // an output that the kernel adds to
    double old_value;         // what each of its elements then holds beforehand
};

static inline bool argument_is(const struct argument *argument, const char *port) {
    return port_is(argument->port->name, port);
}

static inline bool argument_has(const struct argument *argument, enum port_trait trait) {
    return argument->port->traits & trait;
}

// Whether the argument holds scales or zero points.
static inline bool argument_is_quantization(const struct argument *argument) {
    return argument_has(argument, PORT_HOLDS_SCALES) ||
           argument_has(argument, PORT_HOLDS_ZERO_POINTS);
}

// Whether the kernel gets the argument as those of PORT_SPARSE_PART.
static inline bool argument_is_in_parts(const struct argument *argument) {
    return !argument->is_output &&
           (argument->encoding.kind == ENCODING_CSR || argument->encoding.kind == ENCODING_COO);
}

// Whether it is an output such as dropout's mask, or scales that the kernel computes.
static inline bool argument_is_side_output(const struct argument *argument) {
    return argument_has(argument, PORT_IS_SIDE_OUTPUT) ||
           (argument->is_output && argument_is(argument, PORT_SCALE));
}

// Whether the library may choose the argument's layout.
static inline bool argument_is_free(const struct argument *argument) {
    return tag_is_any(&argument->tag) && !argument->strides.rank;
}

struct graph;

// Why the references read what the kernel has written to the outputs.
enum output_reading {
    OUTPUTS_UNREAD,
    OUTPUTS_NARROW_BOUNDS, // a result that is carried from step to step starts afresh from them
    OUTPUTS_SHOW_CHOICES,  // several results are right, as with dropout
};

// Zero-initialise it, fill it with op_declare, and release it with signature_free.
struct signature {
    const struct port *ports; // the op's own
    int count, capacity;
    struct argument *at;
    char warning[300];                // about the input, or empty
    const struct packed_file *stored; // the weights of --load-packed, once they have been read
    struct graph *graph;              // of a --graph case, read once for all who need it
    void (*release_graph)(struct graph *graph);
    double inner_bytes; // that the library or the reference needs beside these tensors
    enum output_reading reads_outputs;
    // Each execution uses up the workspace, so the forward pass runs again, and writes its outputs.
    bool repeats_forward_pass;
};

void signature_free(struct signature *signature);

// Makes room for so many more tensors. Pointers to arguments do not survive it, so an op whose
// ports are many calls it first.
void signature_reserve(struct signature *signature, int count);

// The place of an argument in the signature, or -1. `index` is 0 for a port with one tensor.
int signature_find(const struct signature *signature, const char *port, int index);

// The argument itself, or NULL.
const struct argument *signature_get(const struct signature *signature, const char *port,
                                     int index);

// The first output.
const struct argument *signature_output(const struct signature *signature);

// The place of the first output.
int signature_first_output(const struct signature *signature);

// The place of the tensor that the first output holds before it is written, or -1.
int signature_old_contents(const struct signature *signature);

// What a kernel does with a tensor.
enum use { USE_READ, USE_WRITTEN, USE_OVERWRITTEN };

// The use of the input that --inplace lets the output replace.
static inline enum use signature_input_use(const struct problem *problem) {
    return problem->in_place ? USE_OVERWRITTEN : USE_READ;
}

// Adds a tensor that may have any layout. Those of a port that is many are numbered in turn.
struct argument *signature_add(struct signature *signature, const char *port, enum use use,
                               enum dtype dtype, const struct shape *shape);

// False if a stride of 0 makes several elements share one place.
bool signature_strides_can_be_written(const struct shape *shape, const struct shape *strides);

// Gives an argument a tag, or strides if `strides` is not NULL and has a rank.
bool signature_set_layout(struct argument *argument, const struct tag *tag,
                          const struct shape *strides, struct error *error);

// Adds a tensor with the type, tag and strides that the problem gives `tensor`.
bool signature_add_main(struct signature *signature, const struct problem *problem,
                        const char *port, enum use use, enum main_tensor tensor,
                        const struct shape *shape, struct error *error);

// What per_oc and per_ocic mean for each quantised tensor of an op.
struct policy_masks {
    int per_oc[QUANTIZED_COUNT];
    int per_ocic[QUANTIZED_COUNT];
};

// Both start at the second dimension, as for a tensor of images.
struct policy_masks signature_plain_masks(void);

// Adds the tensors of scales, zero points and post-ops, once the op's own are there. `masks` is
// NULL if both policies start at the second dimension.
bool signature_add_attributes(struct signature *signature, const struct problem *problem,
                              const struct policy_masks *masks, struct error *error);

// Adds the tensors of precomputed reductions.
bool signature_add_reductions(struct signature *signature, const struct problem *problem,
                              struct error *error);

// The tensor that an attribute belongs to, or NULL. In a backward pass it is a gradient.
const struct argument *signature_quantized(const struct signature *signature,
                                           enum quantized tensor);

// The bytes of the inputs or of the outputs, without padding.
double signature_bytes(const struct signature *signature, bool outputs);

// The elements of all outputs together.
int64_t signature_output_count(const struct signature *signature);
