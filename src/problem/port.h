// A port is a tensor that an op reads or writes, known by its name. Each op lists its own, and
// attributes add theirs to any op.
#pragma once

#include <stdbool.h>
#include <string.h>

// Names that mean the same in every op that has them.
#define PORT_SRC "src"
#define PORT_SRC1 "src1"
#define PORT_SRC2 "src2"
#define PORT_WEI "wei"
#define PORT_BIAS "bia"
#define PORT_DST "dst"
#define PORT_DIFF_SRC "diff_src"
#define PORT_DIFF_WEI "diff_wei"
#define PORT_DIFF_BIAS "diff_bia"
#define PORT_DIFF_DST "diff_dst"

// The ports of attributes.
#define PORT_SCALE "attr_scale"            // its index is an enum quantized
#define PORT_ZERO_POINT "attr_zero_point"  // its index is an enum quantized
#define PORT_OPERAND "post_op"             // its index is that of a binary or prelu post-op
#define PORT_CONDITION "post_op_condition" // its index is that of a select post-op
#define PORT_OLD_DST "old_dst"             // what dst holds before a sum post-op

// The ports that problem/companions.h adds. A number of 64 bits is two s32, the lower half first.
#define PORT_DROPOUT_PROBABILITY "dropout_probability"
#define PORT_DROPOUT_SEED "dropout_seed"
#define PORT_DROPOUT_OFFSET "dropout_offset"
#define PORT_DROPOUT_MASK "dropout_mask"
#define PORT_ROUNDING_SEED "rounding_seed"
#define PORT_REDUCTIONS "attr_reductions" // its index is an enum quantized
#define PORT_SPARSE_PART "sparse_part"    // its index counts the parts of src, then those of wei
#define PORT_COMPENSATION "compensation"  // its index is an enum compensation_kind

// The ports of a depthwise post-op, which only an op that lists them takes.
#define PORT_INTERMEDIATE "intermediate" // the op's own result, before that post-op
#define PORT_DW_WEI "dw_wei"
#define PORT_DW_BIAS "dw_bia"

enum port_trait {
    PORT_IS_MANY = 1,       // a case may have any number, and their names end in an index
    PORT_HAS_NO_BUFFER = 2, // the kernel is not given it as a tensor of its own
    PORT_IS_BROADCAST = 4,  // it may be smaller than the output, and then serves many elements
    PORT_HOLDS_SCALES = 8,
    PORT_HOLDS_ZERO_POINTS = 16,
    PORT_HOLDS_WEIGHTS = 32,    // under another name than PORT_WEI or PORT_DW_WEI
    PORT_IS_DERIVED = 64,       // a dense input that follows from the case or from other inputs
    PORT_IS_SIDE_OUTPUT = 128,  // it tells how the first output was made, and may well be constant
    PORT_IS_FORWARD_ONLY = 256, // a backward pass has it only for the forward one before it
    PORT_IS_MAIN = 512,         // an input that is as central as PORT_SRC, under another name
};

struct port {
    const char *name; // also that of its .npy file
    const char *summary;
    unsigned traits;
};

static inline bool port_is(const char *name, const char *other) {
    return name && strcmp(name, other) == 0;
}

// The port with this name among an op's own, which end with an empty row, or among those of
// attributes. NULL if there is none.
const struct port *port_find(const struct port *own, const char *name);
