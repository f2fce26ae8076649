// The limits that convolution, deconvolution, inner product and matmul share.
#pragma once

#include "backend/onednn/limits/refusal.h"

// Sets of types, for their tables.
enum {
    F32 = TYPE(F32),
    F16 = TYPE(F16),
    BF16 = TYPE(BF16),
    F64 = TYPE(F64),
    E5M2 = TYPE(F8_E5M2),
    E4M3 = TYPE(F8_E4M3),
    FLOATS = F32 | F16 | BF16,
    AFTER_INT8 = INT8 | TYPE(S32) | F32 | BF16,
    INT8_RESULTS = FLOATS | INT8 | TYPE(S32),
};

// The types that a CPU must compute in for a reference kernel, which converts the others itself.
enum isa_needs { ISA_NEEDS_ALL, ISA_NEEDS_SRC, ISA_NEEDS_SRC_AND_DST };

// The rows hold what the op's reference kernel takes, whatever the sizes and layouts. Optimised
// kernels take a few more types in some cases, so a refusal of those is explained only by a
// control.
bool products_cpu_types_fit(const struct refusal *refusal, const struct combination *rows,
                            enum isa_needs needs);
extern const struct combination products_cpu_weights_gradient[];

// The scales and zero points of a conv, deconv or ip on a CPU.
bool products_cpu_attributes_fit(const struct refusal *refusal);

// The masks of their zero points, on any engine.
bool products_zero_points_fit(const struct refusal *refusal);

// An op's types for each pass, where a gradient has the column of its tensor. The rows hold what
// oneDNN documents or tests, as far as a kernel takes it.
struct passes {
    struct combination forward[8], backward_data[8], backward_weights[8];
};

bool products_gpu_types_fit(const struct refusal *refusal, const struct passes *types);
bool products_gpu_scales_fit(const struct refusal *refusal, bool dst_may_vary);

// Deconvolution and inner product take fewer attributes than convolution.
bool products_gpu_int8_attributes_fit(const struct refusal *refusal);
