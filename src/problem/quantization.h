// Scales and zero points: --attr-scales and --attr-zero-points. --attr-precomputed-reductions has
// the same form.
#pragma once

#include <stdint.h>

#include "problem/mask.h"
#include "tensor/dtype.h"

enum quantized {
    QUANTIZED_SRC,
    QUANTIZED_SRC1,
    QUANTIZED_DST,
    QUANTIZED_WEI,
    QUANTIZED_DW_DST,
    QUANTIZED_DW_WEI,
    QUANTIZED_COUNT
};

struct quantization_entry {
    struct mask mask; // POLICY_NONE where the tensor has no entry
    enum dtype dtype;
    double value;      // as stated, for a single value; the others are generated
    int64_t groups[2]; // over the last two dimensions; 0 for none
};

struct quantization {
    struct quantization_entry of[QUANTIZED_COUNT];
};

const char *quantization_tensor_name(enum quantized tensor);

bool quantization_parse_scales(const char *text, struct quantization *scales, struct error *error);
bool quantization_parse_zero_points(const char *text, struct quantization *zero_points,
                                    struct error *error);
bool quantization_parse_reductions(const char *text, struct quantization *reductions,
                                   struct error *error);
void quantization_print_reductions(struct text *text, const struct quantization *reductions);
void quantization_print_scales(struct text *text, const struct quantization *scales);
void quantization_print_zero_points(struct text *text, const struct quantization *zero_points);

static inline bool quantization_has(const struct quantization *set, enum quantized tensor) {
    return set->of[tensor].mask.policy != POLICY_NONE;
}

bool quantization_is_empty(const struct quantization *set);
