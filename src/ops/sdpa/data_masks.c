// The rows of a mask. Each has hidden keys of its own, and a buffer also adds a bias to the others.
#include <math.h>

#include "base/random.h"
#include "base/vector.h"
#include "ops/sdpa/data.h"

#define HIDDEN_SHARE 0.25
#define MOST_BIAS 1.5

enum kind { ENDS_SEEN, LEFT_PADDED, ALL_HIDDEN, RIGHT_PADDED, ENDS_HIDDEN };
enum stream { STREAM_HIDDEN, STREAM_BIAS, STREAM_PADDING };

// Hiding all keys from many queries leaves little to check, so a mask with few rows does that only
// in one pass.
static enum kind kind_of(const struct row_fill *fill, int64_t row) {
    const enum kind kind =
        (enum kind)((fill->rows.count - 1 - row + fill->rule->offset) % MASK_KINDS);
    const bool is_defined = sdpa_params(fill->operands.problem)->softmax == SDPA_INF_AS_ZERO;
    const bool is_affordable = fill->rows.count >= 2 * (int64_t)MASK_KINDS
                                   ? row / MASK_KINDS % 4 == 0
                                   : fill->pass == PASS_EXACT;
    return kind != ALL_HIDDEN || (is_defined && is_affordable) ? kind : ENDS_SEEN;
}

// The mirrored pass also has the finite numbers with which models hide a key.
static double hiding_value(const struct row_fill *fill, int64_t row, enum kind kind) {
    const double lowest = dtype_info(fill->tensor->dtype)->lowest;
    const double values[] = {-(double)INFINITY, lowest, -1e4, -(double)INFINITY,
                             greater(-1e9, lowest)};
    if (sdpa_params(fill->operands.problem)->mask == SDPA_MASK_SELECT)
        return 0;
    return values[fill->pass == PASS_MIRRORED && kind != ALL_HIDDEN
                      ? (fill->rows.count - 1 - row) / MASK_KINDS % 2 * 2 +
                            (kind == LEFT_PADDED ? 0 : 1 + kind % 2)
                      : 0];
}

void data_write_mask(const struct row_fill *fill, int64_t row, double *values) {
    const uint64_t key = row_fill_key(fill, row);
    const uint64_t hidden = random_key(key, STREAM_HIDDEN);
    const uint64_t biases = random_key(key, STREAM_BIAS);
    const int64_t length = fill->rows.length;
    const enum kind kind = kind_of(fill, row);
    const bool selects = sdpa_params(fill->operands.problem)->mask == SDPA_MASK_SELECT;
    const double hiding = hiding_value(fill, row, kind);
    // Padding takes from a half to three quarters of the keys, and so whole blocks of them.
    const int64_t padding = length / 2 + random_below(key, STREAM_PADDING, length / 4 + 1);
    const int64_t margin = kind == ENDS_HIDDEN && length > 2;
    const int64_t first = kind == LEFT_PADDED ? padding : margin;
    const int64_t last = length - 1 - (kind == RIGHT_PADDED ? padding : margin);
    for (int64_t j = 0; j < length; j++) {
        const bool is_seen = j == first || j == last ||
                             (j > first && j < last && random_fraction(hidden, j) >= HIDDEN_SHARE);
        const double bias = selects ? 1 : MOST_BIAS * (2 * random_fraction(biases, j) - 1);
        values[j] = is_seen && kind != ALL_HIDDEN ? bias : hiding;
    }
}
