// Scaled dot-product attention: dst = softmax(scale * query key + mask) value.
//
//     query  batch x heads    x queries   x head_size
//     key    batch x kv_heads x head_size x keys        (transposed, as benchdnn has it)
//     value  batch x kv_heads x keys      x value_size
//     dst    batch x heads    x queries   x value_size
//
// Each run of heads / kv_heads neighbouring heads shares one head of keys and values.
#pragma once

#include "problem/op.h"

#define PORT_QUERY "query"
#define PORT_KEY "key"
#define PORT_VALUE "value"
// The mask has four dimensions, each of which is that of the scores or 1. A buffer is added to the
// scaled scores. That of SDPA_MASK_SELECT is u8, and a score becomes minus infinity where it is 0.
#define PORT_MASK "mask"
// One number in the scores' type, by which they are multiplied, or with SDPA_SCALE_DIV divided.
#define PORT_SCORE_SCALE "scale"
// A quantised key or value stands for (stored - zero point) * scale. These have four dimensions,
// each of which divides that of their tensor: an element serves that many neighbours.
#define PORT_KEY_SCALE "key_scale"
#define PORT_KEY_ZERO_POINT "key_zero_point"
#define PORT_VALUE_SCALE "value_scale"
#define PORT_VALUE_ZERO_POINT "value_zero_point"
// The logarithm of each row's sum of exponentials, batch x heads x queries x 1 in f32. Training
// writes it, and the backward pass reads it, as it does dst.
#define PORT_STATS "stats"
#define PORT_DIFF_QUERY "diff_query"
#define PORT_DIFF_KEY "diff_key"
#define PORT_DIFF_VALUE "diff_value"

enum { SDPA_RANK = 4 };

// The tensors in the order of --dt and --strides.
enum sdpa_tensor { SDPA_QUERY, SDPA_KEY, SDPA_VALUE, SDPA_DST, SDPA_TENSORS };

enum sdpa_mask {
    SDPA_MASK_NONE,
    SDPA_MASK_BUFFER, // along the dimensions of --mask-dims
    SDPA_MASK_BUFFER_1D,
    SDPA_MASK_BUFFER_2D,
    SDPA_MASK_TOP_LEFT,     // query i sees the keys up to i
    SDPA_MASK_BOTTOM_RIGHT, // query i sees the keys up to i + keys - queries, which may be none
    SDPA_MASK_SELECT,       // along the dimensions of --mask-dims
};

// With SDPA_SCALE_LIBRARY the port always holds 1 / sqrt(head_size). With the next two it is an
// input like any other, and changes from pass to pass. The last has no port.
enum sdpa_scale { SDPA_SCALE_LIBRARY, SDPA_SCALE_MUL, SDPA_SCALE_DIV, SDPA_SCALE_NONE };

// What a query gives that sees no key: zeros, or anything.
enum sdpa_softmax { SDPA_INF_AS_ZERO, SDPA_PLAIN_SOFTMAX };

// The descriptor's query and key are the problem's shapes, and --dtag is its tag of dst.
struct sdpa_params {
    struct shape value_shape;
    enum dtype dtypes[SDPA_TENSORS];
    struct tag tags[SDPA_DST];
    struct shape strides[SDPA_TENSORS]; // rank 0 for none
    enum sdpa_mask mask;
    int mask_dims; // bit 0 is the batch; use the geometry's mask_shape
    enum dtype mask_dtype;
    enum sdpa_scale scale;
    enum dtype scores_dtype; // from the first product up to the softmax
    enum sdpa_softmax softmax;
    struct quantization_entry scales[SDPA_DST], zero_points[SDPA_DST]; // none for the query
    int fuses;
};

static inline const struct sdpa_params *sdpa_params(const struct problem *problem) {
    return PARAMS_OF(problem, sdpa_params);
}

struct sdpa_geometry {
    int64_t batch, heads, kv_heads, queries, keys, head_size, value_size;
    int64_t group; // heads / kv_heads
    bool is_causal;
    int64_t diagonal;        // under a causal mask, query i sees key j if j <= i + diagonal
    struct shape mask_shape; // rank 0 if the case has no PORT_MASK
};

// For a valid problem.
struct sdpa_geometry sdpa_geometry(const struct problem *problem);

struct shape sdpa_shape(const struct problem *problem, enum sdpa_tensor tensor);

// Whether the key or value is stored in 8 bits or fewer.
static inline bool sdpa_is_quantized(const struct sdpa_params *params, enum sdpa_tensor tensor) {
    return dtype_info(params->dtypes[tensor])->bits <= 8;
}

// The type in which a tensor enters its product: a quantised one is converted to the query's. The
// probabilities may be rounded to that of the value.
static inline enum dtype sdpa_product_dtype(const struct sdpa_params *params,
                                            enum sdpa_tensor tensor) {
    return params->dtypes[sdpa_is_quantized(params, tensor) ? SDPA_QUERY : tensor];
}

// Whether the case writes PORT_STATS.
static inline bool sdpa_is_training(const struct problem *problem) {
    return problem->direction == FWD_D || problem->direction == FWD_B;
}

extern const struct op sdpa_op;

// The parts of the op that have files of their own.
extern const struct syntax sdpa_syntax;
extern const struct op_option sdpa_options[];
void sdpa_choose_data(const struct datagen *datagen);
bool sdpa_reference(const struct operands *operands, struct references *references);
void sdpa_suggest(struct editor *editor);
void sdpa_random_case(struct dice *dice);
void sdpa_random_gradient(struct dice *dice);
