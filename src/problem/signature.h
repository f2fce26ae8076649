// The tensors that a problem reads and writes: its op's own, and those of its attributes.
#pragma once

#include "problem/problem.h"

enum role {
    ROLE_SRC,
    ROLE_WEI,
    ROLE_BIAS,
    ROLE_DST,
    ROLE_SRC1,
    ROLE_SRC2, // the condition of a binary select
    ROLE_DIFF_SRC,
    ROLE_DIFF_WEI,
    ROLE_DIFF_BIAS,
    ROLE_DIFF_DST,
    ROLE_INTERMEDIATE, // a convolution's result before its depthwise post-op; it has no buffer
    ROLE_DW_WEI,
    ROLE_DW_BIAS,
    ROLE_SCALE,        // index: an enum quantized
    ROLE_ZERO_POINT,   // index: an enum quantized
    ROLE_OPERAND,      // index: the binary or prelu post-op
    ROLE_CONDITION,    // index: the select post-op
    ROLE_GRAPH_INPUT,  // index: the tensor's place in the graph
    ROLE_GRAPH_OUTPUT, // likewise
    ROLE_OLD_DST,      // what dst holds before a sum post-op; it has no buffer of its own
};

#define ROLE_BIT(role) (1U << (role))

struct argument {
    enum role role;
    int index;
    char name[32]; // "src", "wei_scale", "post_op_1"
    enum dtype dtype;
    struct shape shape;
    struct tag tag;       // in the letters a, b, c..., or "any"
    struct shape strides; // rank 0 unless they replace the tag
    int mask;             // for attributes: the dimensions along which it varies
    int runtime_mask;     // the dimensions that the library learns only at execution
    bool is_output;
    struct tag held; // the plain layout in which the application holds it; empty for the kernel's
};

// Whether the argument holds scales or zero points.
static inline bool signature_is_quantization(const struct argument *argument) {
    return argument->role == ROLE_SCALE || argument->role == ROLE_ZERO_POINT;
}

// Whether the library may choose the argument's layout.
static inline bool signature_is_free(const struct argument *argument) {
    return tag_is_any(&argument->tag) && !argument->strides.rank;
}

enum { MAX_ARGUMENTS = 8 + 2 * QUANTIZED_COUNT + 2 * MAX_POST_OPS };

struct graph;

struct signature {
    unsigned outputs;       // the roles that are written, as bits; an op sets this first
    unsigned shares_output; // the role of an input that lies in the first output's buffer, as a bit
    int count;
    struct argument at[MAX_ARGUMENTS];
    char warning[300];                // about the input, or empty
    const struct packed_file *stored; // the weights of --load-packed, once they have been read
    struct graph *graph;              // of a --graph case, from op_open until op_close
    void (*release_graph)(struct graph *graph);
    double inner_bytes; // that the library or the reference needs for tensors between a graph's ops
};

// The place of an argument in the signature, or -1. `index` is 0 for an op's own tensors.
int signature_find(const struct signature *signature, enum role role, int index);

// The argument itself, or NULL.
const struct argument *signature_get(const struct signature *signature, enum role role, int index);

// The first output.
const struct argument *signature_output(const struct signature *signature);

// The place of the first output.
int signature_first_output(const struct signature *signature);

// The place of the tensor that the first output holds before it is written, or -1.
int signature_old_contents(const struct signature *signature);

// Adds a tensor that may have any layout.
struct argument *signature_add(struct signature *signature, enum role role, enum dtype dtype,
                               const struct shape *shape);

// False if a stride of 0 makes several elements share one place.
bool signature_strides_can_be_written(const struct shape *shape, const struct shape *strides);

// Adds a tensor with the type, tag and strides that the problem gives `tensor`.
bool signature_add_main(struct signature *signature, const struct problem *problem, enum role role,
                        enum main_tensor tensor, const struct shape *shape, struct error *error);

// What per_oc and per_ocic mean for each quantised tensor of an op.
struct policy_masks {
    int per_oc[QUANTIZED_COUNT];
    int per_ocic[QUANTIZED_COUNT];
};

// Both start at the second dimension, as for a tensor of images.
struct policy_masks signature_plain_masks(void);

// Adds the tensors of scales, zero points and post-ops, once the op's own are there.
bool signature_add_attributes(struct signature *signature, const struct problem *problem,
                              const struct policy_masks *masks, struct error *error);

// The bytes of the inputs or of the outputs, without padding.
double signature_bytes(const struct signature *signature, bool outputs);

// The elements of all outputs together.
int64_t signature_output_count(const struct signature *signature);
