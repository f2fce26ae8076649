// The chain of --attr-post-ops.
#pragma once

#include "problem/algorithm.h"
#include "problem/mask.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"
#include "tensor/tag.h"

enum { MAX_POST_OPS = 32 }; // oneDNN's own limit

struct post_op {
    enum algorithm algorithm;
    float alpha, beta;  // eltwise
    float scale;        // sum; on an eltwise it is a leftover of oneDNN 2
    int32_t zero_point; // sum
    enum dtype dtype;   // sum: how old dst is read; binary: the operand's; depthwise: its dst's
    struct mask mask;   // binary and prelu
    struct tag tag;     // binary
    struct shape strides;
    int64_t kernel, stride, padding; // depthwise
};

struct post_ops {
    int64_t count;
    struct post_op at[MAX_POST_OPS];
};

bool post_ops_parse(const char *text, struct post_ops *post_ops, struct error *error);
void post_ops_print(struct text *text, const struct post_ops *post_ops);

// The index of the first post-op with the algorithm, or -1.
int post_ops_find(const struct post_ops *post_ops, enum algorithm algorithm);

void post_ops_remove(struct post_ops *post_ops, int64_t index);
