// The rows of a mask. Each has hidden keys of its own, and a buffer also adds a bias to the others.
#include <math.h>

#include "base/random.h"
#include "base/vector.h"
#include "ops/sdpa/data.h"

#define HIDDEN_SHARE 0.25
#define MOST_BIAS 1.5

enum kind { ENDS_SEEN, LEFT_PADDED, ALL_HIDDEN, RIGHT_PADDED, ENDS_HIDDEN };
enum { HIDING_VALUES = 4 };
enum stream { STREAM_HIDDEN, STREAM_BIAS, STREAM_PADDING };

// Hiding all keys from many queries leaves little to check, so a mask with few rows does that only
// in one pass.
static enum kind kind_of(const struct row_fill *fill, int64_t row) {
    const enum kind kind = (enum kind)(data_turn(fill, row) % MASK_KINDS);
    const bool is_defined = sdpa_params(fill->operands.problem)->softmax == SDPA_INF_AS_ZERO;
    const bool is_affordable =
        fill->rows.count >= AMPLE_MASK_ROWS ? row / MASK_KINDS % 4 == 0 : fill->pass == PASS_EXACT;
    return kind != ALL_HIDDEN || (is_defined && is_affordable) ? kind : ENDS_SEEN;
}

// The mirrored pass also has the finite numbers with which models hide a key.
static double hiding_value(const struct row_fill *fill, enum kind kind, int64_t turn) {
    const double lowest = dtype_info(fill->tensor->dtype)->lowest;
    const double values[HIDING_VALUES] = {lowest, -(double)INFINITY, -1e4, greater(-1e9, lowest)};
    return fill->pass == PASS_MIRRORED && kind != ALL_HIDDEN ? values[turn % HIDING_VALUES]
                                                             : -(double)INFINITY;
}

void data_write_mask(const struct row_fill *fill, int64_t row, double *values) {
    const uint64_t key = row_fill_key(fill, row);
    const uint64_t hidden = random_key(key, STREAM_HIDDEN);
    const uint64_t biases = random_key(key, STREAM_BIAS);
    const int64_t length = fill->rows.length;
    const enum kind kind = kind_of(fill, row);
    const bool selects = sdpa_params(fill->operands.problem)->mask == SDPA_MASK_SELECT;
    double hiding[HIDING_VALUES];
    for (int i = 0; i < HIDING_VALUES; i++)
        hiding[i] = selects ? 0 : hiding_value(fill, kind, data_turn(fill, row) + i);
    // Padding takes from a half to three quarters of the keys, and so whole blocks of them.
    const int64_t padding = length / 2 + random_below(key, STREAM_PADDING, length / 4 + 1);
    const int64_t margin = kind != ENDS_SEEN && length > 4;
    const int64_t first = kind == LEFT_PADDED ? padding : margin;
    const int64_t last = length - 1 - (kind == RIGHT_PADDED ? padding : margin);
    for (int64_t j = 0; j < length; j++) {
        const bool is_seen = j == first || j == last ||
                             (j > first && j < last && random_fraction(hidden, j) >= HIDDEN_SHARE);
        const double bias = selects ? 1 : MOST_BIAS * (2 * random_fraction(biases, j) - 1);
        values[j] = is_seen && kind != ALL_HIDDEN
                        ? bias
                        : hiding[j > first && j < last ? j % HIDING_VALUES : 0];
    }
}
