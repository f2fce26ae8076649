// The mistakes of attention kernels that the reference can make on purpose. attention.c makes those
// of reading the inputs, and wrong_softmax.c the others.
#pragma once

#include "problem/op.h"

// A mistake that depends on how many keys a kernel takes at once has a row for each of 8, 16...
// 512.
enum { SDPA_BLOCK_SIZES = 7, SDPA_LEAST_BLOCK = 8 };

// With fewer queries than this in all, mistakes that change little cannot be told apart.
enum { SDPA_TELLING_ROWS = 4 };

enum sdpa_mistake {
    SDPA_SEES_ONE_MORE = 1,
    SDPA_SEES_ONE_FEWER,
    SDPA_OTHER_CORNER,
    SDPA_MASK_OF_FIRST_BATCH,
    SDPA_MASK_OF_FIRST_HEAD,
    SDPA_MASK_OF_FIRST_QUERY,
    SDPA_MASK_OF_KV_HEAD,
    SDPA_MASK_BY_FLAT_HEAD,
    SDPA_MASK_TRANSPOSED,
    SDPA_MASK_ONE_LATE,
    SDPA_MASK_ONE_EARLY,
    SDPA_MASK_INVERTED,
    SDPA_MASK_AS_BOOLEANS,

    SDPA_HEADS_INTERLEAVED,
    SDPA_FIRST_KV_HEAD,
    SDPA_FIRST_BATCH,

    SDPA_SCALE_WITHOUT_ROOT,
    SDPA_SCALE_SQUARED,
    SDPA_SCALE_MISSING,
    SDPA_SCALE_INVERTED,
    SDPA_SCALE_OF_VALUE_SIZE,
    SDPA_SCALE_OF_HEAD_SIZE,
    SDPA_SCALE_WITHOUT_LOG2E,
    SDPA_SCALE_WITH_LOG2E,
    SDPA_SCALE_AFTER_MASK,

    SDPA_NO_MAXIMUM,
    SDPA_NO_MAXIMUM_GIVES_ZERO,
    SDPA_MAXIMUM_FROM_ZERO,
    SDPA_MAXIMUM_FROM_ZERO_GIVES_ZERO,
    SDPA_EMPTY_ROW_IS_NAN,

    SDPA_PRODUCTS_IN_BF16,
    SDPA_SCORES_IN_BF16,
    SDPA_BOTH_IN_BF16,
    SDPA_PRODUCTS_IN_F16,
    SDPA_SCORES_IN_F16,
    SDPA_BOTH_IN_F16,
    SDPA_PROBABILITIES_IN_BF16,
    SDPA_PROBABILITIES_IN_F16,

    SDPA_SUM_NOT_RESCALED,
    SDPA_OUTPUT_NOT_RESCALED = SDPA_SUM_NOT_RESCALED + SDPA_BLOCK_SIZES,
    SDPA_NOTHING_RESCALED = SDPA_OUTPUT_NOT_RESCALED + SDPA_BLOCK_SIZES,
    SDPA_PADDING_COUNTED = SDPA_NOTHING_RESCALED + SDPA_BLOCK_SIZES,

    // In some cases each of these gives the same result as one before it.
    SDPA_MASK_IGNORED = SDPA_PADDING_COUNTED + SDPA_BLOCK_SIZES,
    SDPA_HIDDEN_BLOCK_IS_NAN,
    SDPA_LOSES_LAST_KEY,
    SDPA_LOSES_FIRST_KEY,
    SDPA_LOSES_LAST_BLOCK,
    SDPA_MASKS_WHOLE_BLOCKS = SDPA_LOSES_LAST_BLOCK + SDPA_BLOCK_SIZES,
    SDPA_TAIL_UNMASKED = SDPA_MASKS_WHOLE_BLOCKS + SDPA_BLOCK_SIZES,

    // These take a number or a table from the kernel's results; see fit.h.
    SDPA_ANY_DIAGONAL = SDPA_TAIL_UNMASKED + SDPA_BLOCK_SIZES,
    SDPA_SOME_OFF_BY_ONE,
    SDPA_ANY_KV_HEAD,
    SDPA_ANY_KEY_HEAD,
    SDPA_ANY_VALUE_HEAD,
    SDPA_ANY_SCALE,

    // Those of a backward pass, which backward_terms.c makes.
    SDPA_LEAVES_GRADIENT_UNSCALED,
    SDPA_LOSES_CORRECTION,
    SDPA_READS_FIRST_STATS,
    SDPA_TAKES_STATS_FOR_BINARY,
    SDPA_LOSES_LAST_HEAD,
    SDPA_KEEPS_FIRST_HEAD,
    SDPA_KEEPS_LAST_HEAD,
    SDPA_AVERAGES_HEADS,
    SDPA_LOSES_LAST_QUERY,
    SDPA_LOSES_LAST_QUERIES,
};

extern const struct mistake sdpa_mistakes[];

// The keys in a block, if the mistake is one of those that start at `first`. Otherwise 0.
static inline int64_t sdpa_mistake_block(int mistake, int first) {
    return mistake >= first && mistake < first + SDPA_BLOCK_SIZES
               ? (int64_t)SDPA_LEAST_BLOCK << (mistake - first)
               : 0;
}
