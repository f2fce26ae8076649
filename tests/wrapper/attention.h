// The tensors of an attention partition as floats, for a kernel that stands in for the library's.
#pragma once

#include <oneapi/dnnl/dnnl_graph.h>

#include "wrapper.h"

// Indexed by batch, head, row and column. A size that is broadcast is 1, and an absent tensor has
// no elements.
struct attention_tensor {
    int64_t dims[4];
    dnnl_data_type_t type;
    float *at;
};

enum attention_role {
    ROLE_QUERY,
    ROLE_KEY, // whose columns are the keys
    ROLE_KEY_SCALE,
    ROLE_KEY_ZERO_POINT,
    ROLE_VALUE,
    ROLE_VALUE_SCALE,
    ROLE_VALUE_ZERO_POINT,
    ROLE_SCALE,
    ROLE_MASK,
    ROLE_STATS,
    ROLE_GIVEN_DST,
    ROLE_DIFF_DST,
    ROLE_DST,
    ROLE_DIFF_VALUE,
    ROLE_DIFF_KEY, // whose rows are the keys
    ROLE_DIFF_QUERY,
    ROLE_COUNT
};

struct attention_call {
    struct attention_tensor tensors[ROLE_COUNT];
    bool divides, selects, is_causal, is_bottom_right;
};

// The element that serves a place in a tensor of the sizes `whole`.
float attention_element(const struct attention_tensor *tensor, const int64_t whole[4],
                        const int64_t place[4]);

// Fills dst, with the bug that DNNPROBE_TEST_BUG names.
void attention_kernel(struct attention_call *call);

// The same for the three gradients, which come in as zeros.
void attention_backward_kernel(struct attention_call *call);

// Takes a fused partition's place if the bug's name starts with "attention-". The key must have its
// default layout, and the types may be f32, bf16, s8 and u8.
bool attention_stands_in(size_t input_count, const_dnnl_graph_tensor_t *inputs,
                         const_dnnl_graph_tensor_t *outputs);
